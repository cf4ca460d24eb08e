/* The readings by flow label of several runs, of which a pair keeps its latest. */
#include "merge.h"

/* A later survey of the whole fabric may have chosen other ports of the same leaves. */
static bool is_all_surveyed_again(const rb_part *part, const rb_part *end, uint32_t merged_ports)
{
    for (const rb_part *later = part + 1; later < end; later++)
        if (later->result->path_count && later->result->ending == RB_FINISHED &&
            !rb_owes_labels(later->result) && !rb_patterns[later->result->pattern].chosen &&
            rb_has_the_ports_of(later, part, merged_ports))
            return true;
    return false;
}

static bool is_surveyed_again(uint32_t run, const rb_lookup *last_run, rb_pair ports)
{
    uint32_t last = rb_lookup_get(last_run, "%u %u", ports.src, ports.dst);
    return ports.src == ports.dst || (last != RB_NONE && last > run);
}

void rb_merge_paths(const rb_part *parts, size_t count, rb_result *merged)
{
    rb_lookup last_run = {0}; /* by flow: that tried enough labels to stand for the earlier ones */
    RB_EACH (const rb_part, part, parts, count) {
        RB_EACH (const rb_path_reading, path, part->result->paths, part->result->path_count) {
            rb_pair ports = rb_merged_pair(part, path->src, path->dst);
            if (path->label_index + 1 >= RB_FEWEST_LABELS && part->result->ending == RB_FINISHED)
                *rb_lookup_slot(&last_run, "%u %u", ports.src, ports.dst) =
                    (uint32_t)(part - parts);
        }
    }
    RB_EACH (const rb_part, part, parts, count) {
        if (is_all_surveyed_again(part, parts + count, merged->cluster.port_count))
            continue;
        RB_EACH (const rb_path_reading, path, part->result->paths, part->result->path_count) {
            rb_path_reading copy = *path;
            rb_pair ports = rb_merged_pair(part, path->src, path->dst);
            copy.step = rb_find_step(merged, &part->result->steps[path->step]);
            copy.src = ports.src;
            copy.dst = ports.dst;
            if (!is_surveyed_again((uint32_t)(part - parts), &last_run, ports))
                *RB_APPEND(merged->paths, merged->path_count) = copy;
        }
        RB_EACH (const rb_train_reading, train, part->result->trains, part->result->train_count) {
            rb_train_reading copy = *train;
            rb_pair ports = rb_merged_pair(part, train->src, train->dst);
            copy.src = ports.src;
            copy.dst = ports.dst;
            if (!is_surveyed_again((uint32_t)(part - parts), &last_run, ports))
                *RB_APPEND(merged->trains, merged->train_count) = copy;
        }
    }
    rb_lookup_free(&last_run);
}
