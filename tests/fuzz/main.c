/* Runs libFuzzer on one target: fuzz NAME CORPUS|INPUT [OPTION...]. Without those, lists the names. */
#include "common/base/files.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/target.h"

/* libFuzzer has no header for C. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    if (seed % 3)
        return LLVMFuzzerMutate(data, size, most);
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    Random random = random_seeded(seed);
    mutate_text(text, &random);
    memcpy(data, text->str, MIN(text->len, most));
    return MIN(text->len, most);
}

static const Target *chosen;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target_read(chosen, data, size, nullptr);
    return 0;
}

static void write_seeds(const GPtrArray *seeds, const char *corpus) {
    assert_succeeds(folder_make(corpus, &error));
    for (size_t i = 0; i < seeds->len; i++)
        assert_succeeds(file_write(format("%s/seed-%zu", corpus, i), seeds->pdata[i], FILE_SHARED, &error));
}

static const Target *find_target(const char *name) {
    for (const Target *const *target = targets; *target; target++)
        if (g_str_equal(name, (*target)->name))
            return *target;
    fprintf(stderr, "There is no fuzz target \"%s\".\n", name);
    exit(2);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    if (*argc < 3) {
        for (const Target *const *target = targets; *target; target++)
            puts((*target)->name);
        exit(EXIT_SUCCESS);
    }
    chosen = find_target((*argv)[1]);
    g_autoptr(GPtrArray) seeds = target_start(chosen);
    if (!g_file_test((*argv)[2], G_FILE_TEST_IS_REGULAR))
        write_seeds(seeds, (*argv)[2]);
    if (chosen->stop)
        atexit(chosen->stop);
    (*argv)[1] = (*argv)[0];
    --*argc;
    ++*argv;
    return 0;
}
