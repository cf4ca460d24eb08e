/* The part of a limits file that says what was bought. limits.c hands it its lines. */
#pragma once

#include "rdmabench/judge.h"

/* A key in lower case, with '_' between its words. */
bool rb_is_contract_key(const char *key);
/* Adds their names to a list that has begun. */
void rb_list_contract_keys(rb_text *text);
/* Begins the section of a host list. */
bool rb_contract_open(rb_contract *contract, const char *hosts, rb_error *error);
/* Whether the last section, if it is one of a host list, has a term. */
bool rb_contract_close(const rb_contract *contract, rb_error *error);
/* Sets a term of the last section, or before any, of all hosts. */
bool rb_contract_set(rb_contract *contract, const char *key, const char *value, rb_error *error);
/* Adds the lines for all hosts, or else the sections. */
void rb_contract_write(const rb_contract *contract, bool sections, rb_text *text);
void rb_contract_free(rb_contract *contract);

/* The host's own section, or NULL. */
const rb_section *rb_section_of(const rb_contract *contract, const rb_host *host);
/* The section that sets a term for the host, or NULL. */
const rb_section *rb_term_of(const rb_contract *contract, const rb_host *host, rb_term term);
/* "link_width = 4", in quotes, with its section. */
rb_label rb_quote_term(const rb_section *section, rb_term term);
