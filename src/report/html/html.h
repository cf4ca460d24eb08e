/* The pictures of the HTML page: data in script elements, which maps.js and charts.js draw. */
#ifndef REPORT_HTML_H
#define REPORT_HTML_H

#include "../document/document.h"

/* The files of this folder, embedded by the build. */
extern const unsigned char rb_page_html[], rb_page_css[], rb_page_js[], rb_maps_js[],
    rb_charts_js[];

void rb_html_matrix(const rb_document *document, const rb_summary *summary);
void rb_html_histogram(const rb_document *document, const rb_step *step);
void rb_html_curve(const rb_document *document, const rb_summary *by_size, size_t count);

#endif
