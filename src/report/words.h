/* Figures and the parts of a judgement, as every output spells them. */
#pragma once

#include "rdmabench/judge.h"

rb_label rb_figure_text(double figure); /* three or four digits and no exponent; "" for NAN */

extern const char *const rb_verdict_names[], *const rb_verdict_headings[]; /* "pass", "PASS" */
extern const char *const rb_scope_names[], *const rb_direction_names[];    /* no direction: NULL */
const char *rb_severity_name(const rb_finding *finding);
const char *rb_switch_name(const rb_judgement *judgement, uint32_t port); /* or NULL */

/* json.c. An entry of "runs", in a sign-off and in a comparison. */
void rb_emit_run(rb_emitter *json, const char *file, const char *sha256, uint64_t started_ms,
                 rb_verdict verdict, const char *summary);

/* tickets.c */
rb_label rb_headline(const rb_finding *finding);
/* How many of its ports a ticket describes: none where it blames many, or a host's lack of one. */
uint32_t rb_ticket_ports(const rb_finding *finding);
/* All that finds a port in the machine room, and its links. The caller frees it. */
char *rb_place_text(const rb_result *result, const rb_judgement *judgement, uint32_t index);
const char *rb_advice(const rb_finding *finding);

/* "write_bw, RC, both directions at once": all that tells a step from others, but its size. */
rb_label rb_step_label(const rb_step *step);
/* What its figures are, such as "half the round trip, in us". */
const char *rb_step_meaning(const rb_step *step);

/* Adds `cell` with blanks up to `width` characters: after it if that is negative, as in printf. */
void rb_text_pad(rb_text *line, const char *cell, int width);
/* Prints the line and empties it. */
void rb_text_flush(FILE *out, rb_text *line);
