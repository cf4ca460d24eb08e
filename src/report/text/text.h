/* Drawing for a terminal, without colour. */
#ifndef REPORT_TEXT_H
#define REPORT_TEXT_H

#include "../document/document.h"

enum {
    RB_TEXT_COLUMNS = 100
};

rb_document rb_text_document(FILE *out, const rb_result *result, const rb_judgement *judgement);
void rb_text_matrix(const rb_document *document, const rb_summary *summary);
#endif
