/* A row for each measurement, in the order in which they were made. */
#include "rdmabench/report.h"

#include "summary/summary.h"

/* The first 25 are promised to stay as they are. The setup's columns follow, then the detail, the
 * memory and the flow label. */
static const char headings[] =
    "test,size_bytes,src_rank,src_host,src_device,dst_rank,dst_host,dst_device,status,samples,"
    "min_us,median_us,mean_us,p99_us,p999_us,max_us,stdev_us,gbit_s,mmsg_s,src_port,dst_port,"
    "transport,pattern,phase,concurrent_pairs,worst_gbit_s,interval_pct,lost_pct,off_cpu_pct,"
    "requested_size_bytes,role,bidirectional,round_trip,pass,plan_round,time_ms";

/* All but the first, which is the size. */
static const rb_field *const setup_columns = rb_setup_fields + 1;

static void put_text(FILE *out, const char *text)
{
    fputc(',', out);
    rb_put_csv(out, text);
}

static void put_figures(FILE *out, const double *figures, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fputc(',', out);
        if (isfinite(figures[i]))
            fprintf(out, "%.*g", RB_FIGURE_DIGITS, figures[i]);
    }
}

static void put_end(FILE *out, const rb_result *result, uint32_t worker)
{
    const rb_cluster *cluster = &result->cluster;
    fprintf(out, ",%u", cluster->workers[worker].rank);
    put_text(out, cluster->hosts[cluster->workers[worker].host].name);
    put_text(out, rb_port_of(cluster, worker)->info.device);
}

static void put_setup(FILE *out, const rb_setup *setup)
{
    for (const rb_field *field = setup_columns; field->name; field++) {
        if (!setup)
            fputc(',', out);
        else if (field->type == RB_FIELD_CHARS)
            put_text(out, (const char *)setup + field->offset);
        else if (field->type == RB_FIELD_FLAG) /* without fprintf, which takes most of the time */
            fputs(rb_field_integer(field, setup) ? ",1" : ",0", out);
        else
            fprintf(out, ",%" PRIu64, rb_field_integer(field, setup));
    }
}

static void put_row(FILE *out, const rb_result *result, const rb_round *round, const rb_cell *cell,
                    const char *detail)
{
    const rb_step *step = &result->steps[round->step];
    uint64_t size = rb_cell_size(result, step, cell);
    const double figures[] = {cell->min_us,   cell->median_us, cell->mean_us,
                              cell->p99_us,   cell->p999_us,   cell->max_us,
                              cell->stdev_us, cell->gbit_s,    rb_mmsg_s(cell->gbit_s, size)};
    const double more[] = {cell->worst_gbit_s, cell->interval_pct, cell->lost_pct,
                           cell->off_cpu_pct};
    rb_put_csv(out, step->test);
    fprintf(out, ",%" PRIu64, size);
    put_end(out, result, cell->src);
    put_end(out, result, cell->dst);
    fprintf(out, ",%s,%.0" PRIu64, rb_status_names[cell->status], cell->samples);
    put_figures(out, figures, RB_COUNT(figures));
    fprintf(out, ",%u,%u,%s,%s,%s,%u", rb_port_of(&result->cluster, cell->src)->info.number,
            rb_port_of(&result->cluster, cell->dst)->info.number,
            rb_transport_names[step->transport], rb_pattern_names[result->pattern],
            rb_phase_names[round->phase], round->concurrent_pairs);
    put_figures(out, more, RB_COUNT(more));
    const char *trip = step->half_round_trip ? "half" : "whole";
    fprintf(out, ",%" PRIu64 ",%s,%d,%s,%u,%u,%" PRIu64, step->size, rb_role_names[step->role],
            step->bidirectional, step->kind == RB_LATENCY ? trip : "", round->pass,
            round->plan_round, round->time_ms);
    put_setup(out, cell->setup == RB_NO_SETUP ? NULL : &result->setups[cell->setup]);

    put_text(out, cell->detail == RB_NONE ? detail : result->details[cell->detail]);
    fprintf(out, ",%s,%.0u\n", step->gpu ? "gpu" : "host", cell->flow_label);
}

static void put_path(FILE *out, const rb_result *result, const rb_path_reading *path)
{
    rb_cell cell = rb_cell_blank((rb_pair){path->src, path->dst}, path->status);
    cell.samples = path->samples;
    cell.gbit_s = path->status == RB_OK ? path->gbit_s : NAN;
    cell.flow_label = path->flow_label;
    rb_round round = {path->step, RB_RETEST, .concurrent_pairs = path->concurrent_pairs,
                      .time_ms = path->time_ms};
    put_row(out, result, &round, &cell,
            rb_label_of("one QP%s%.*s", *path->routers ? ", by way of " : "",
                        rb_own_routers_length(path), path->routers)
                .text);
}

void rb_write_csv(FILE *out, const rb_result *result, const rb_judgement *judgement RB_UNUSED)
{
    fputs(headings, out);
    for (const rb_field *field = setup_columns; field->name; field++)
        put_text(out, field->name);
    fputs(",detail,memory,flow_label\n", out);
    RB_EACH (const rb_round, round, result->rounds, result->round_count) {
        RB_EACH_CELL_FROM (cell, &result->steps[round->step], RB_ALL_MEMBERS, round->first_cell,
                           round->cell_count)
            put_row(out, result, round, cell, "");
    }
    RB_EACH (const rb_path_reading, path, result->paths, result->path_count)
        put_path(out, result, path);
}
