/* The frame of a self-contained page, and its elements. */
#pragma once

#include "../document/document.h"

/* page.c */
rb_document rb_html_document(FILE *out, const rb_result *result, const rb_judgement *judgement);
/* `tag` may have attributes. */
void rb_put_element(FILE *out, const char *tag, const char *text);
/* Writes all before the body, and the title, which may be NULL. Returns what closing needs. */
const char *rb_page_open(FILE *out, const char *title, rb_verdict verdict, uint64_t time_ms);
void rb_page_verdict(const rb_document *document, rb_verdict verdict, const char *summary,
                     const char *notes);
void rb_page_close(FILE *out, const char *rest);

/* wiring.c. Nothing without a topology. */
void rb_draw_wiring(const rb_document *document);

/* pictures.c. The data of a picture is one JSON object, which these open and close. */
rb_emitter rb_open_picture(FILE *out, const char *type);
void rb_close_picture(rb_emitter *json);
