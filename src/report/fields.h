/* The public name of every member of a result: one table a type, for reading and for writing. */
#ifndef REPORT_FIELDS_H
#define REPORT_FIELDS_H

#include "emit.h"
#include "rdmabench/result.h"

typedef enum {
    RB_FIELD_CHARS,  /* char[size] */
    RB_FIELD_STRING, /* char * */
    RB_FIELD_FLAG,
    RB_FIELD_COUNT, /* uint32_t or uint64_t */
    RB_FIELD_INDEX, /* 32 bits; -1 and RB_NONE are null */
    RB_FIELD_GUID,
    RB_FIELD_FLOAT,
    RB_FIELD_NAME, /* an enumeration */
} rb_field_type;

typedef struct {
    const char *name; /* NULL ends a table */
    size_t offset, size;
    rb_field_type type;
    bool required; /* else a file may leave it out, and it is zero, empty or null */
    const char *const *names;
} rb_field;

extern const rb_field rb_run_fields[], rb_end_fields[], rb_setting_fields[], rb_input_fields[],
    rb_endpoint_fields[], rb_step_fields[], rb_round_fields[], rb_setup_fields[], rb_note_fields[];

/* The members of rb_cell that are figures. */
extern const rb_field rb_figure_fields[];
float rb_cell_figure(const rb_cell *cell, const rb_field *field);

/* The value of a count, an index, a GUID or an enumeration. */
uint64_t rb_field_integer(const rb_field *field, const void *record);

/* As members of the object that is open. */
void rb_emit_fields(rb_emitter *json, const rb_field *fields, const void *record);
/* As an array of objects. */
void rb_emit_records(rb_emitter *json, const char *key, const rb_field *fields, const void *records,
                     size_t count, size_t size);

#endif
