/* The result file: whatever the reader accepts can be judged and written in every format. */
#include "fuzz.h"

#include "rdmabench/report.h"

#include <ctype.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static const char *const numbers[] = {
    "0",
    "1",
    "2",
    "3",
    "4",
    "5",
    "0.5",
    "1e-30",
    "1e9",
    "9",
    "96",
    "4096",
    "65535",
    "null",
    "2147483647",
    "4294967295",
    "9007199254740991",
    NULL,
};
static const char *const flags[] = {"true", "false", NULL};
static const char *const *const vocabularies[] = {
    flags,         rb_status_names, rb_fabric_names,   rb_transport_names,
    rb_kind_names, rb_phase_names,  rb_role_names,     rb_pattern_names,
    rb_note_names, rb_ending_names, rb_locality_names,
};

/* The words that may stand in for this one, or NULL. */
static const char *const *vocabulary_of(const uint8_t *word, size_t length)
{
    if (length && isdigit(*word))
        return numbers;
    for (size_t i = 0; i < RB_COUNT(vocabularies); i++)
        for (const char *const *name = vocabularies[i]; *name; name++)
            if (strlen(*name) == length && !memcmp(*name, word, length))
                return vocabularies[i];
    return NULL;
}

static bool ends_word(uint8_t byte)
{
    return strchr("\":,[]{}\n", byte);
}

/* Random bytes seldom leave JSON whole, so most changes swap a value for another of its kind. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    uint64_t state = seed;
    size_t start = rb_random_below(&state, 3) ? rb_random_below(&state, (uint32_t)size) : size;
    for (size_t end; start < size; start = end + 1) {
        for (end = start; end < size && !ends_word(data[end]);)
            end++;
        const char *const *words = vocabulary_of(data + start, end - start);
        if (!words || !start || !ends_word(data[start - 1]))
            continue;
        uint32_t count = 1;
        while (words[count])
            count++;
        const char *word = words[rb_random_below(&state, count)];
        size_t length = strlen(word), new_size = size - (end - start) + length;
        if (new_size > room)
            break;
        memmove(data + start + length, data + end, size - end);
        for (size_t i = 0; i < length; i++)
            data[start + i] = (uint8_t)word[i];
        return new_size;
    }
    return LLVMFuzzerMutate(data, size, room);
}

static void judge_and_write(const rb_result *result)
{
    static rb_writer *const writers[] = {
        rb_write_text,  rb_write_csv,        rb_write_json,       rb_write_html,
        rb_write_junit, rb_write_prometheus, rb_write_drain_list, rb_write_devices,
    };
    rb_judgement judgement;
    rb_error error;
    if (!rb_judge(result, &judgement, &error))
        return;
    FILE *sink = fopen("/dev/null", "w");
    REQUIRE(sink);
    for (size_t i = 0; i < RB_COUNT(writers); i++)
        writers[i](sink, result, &judgement);
    rb_comparison comparison;
    if (rb_compare(result, result, &comparison, &error)) {

        rb_trend trend = {0};
        rb_trend_add(&trend, comparison.before.result, false, &error);
        rb_trend_add(&trend, comparison.after.result, false, &error);
        rb_write_changes(sink, &(rb_changes){&trend, .two = &comparison});
        rb_trend_free(&trend);

        rb_comparison_free(&comparison);
    }
    free(rb_baseline_text(result));
    fclose(sink);
    rb_judgement_free(&judgement);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = fmemopen((void *)data, size, "r");
    if (!file)
        return 0;
    rb_result result;
    rb_error error;
    uint64_t whole_bytes = 0;
    if (rb_result_read(file, ORIGIN, &result, &whole_bytes, &error)) {
        REQUIRE(whole_bytes <= size);
        judge_and_write(&result);
        rb_result_free(&result);
    }
    fclose(file);
    return 0;
}
