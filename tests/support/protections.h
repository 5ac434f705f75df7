/* What guards against each failure mode of docs/reliability.md, as an edit that takes it out. */
#pragma once

typedef struct {
    int row;
    const char *name;
    const char *program; /* test_PROGRAM, and the one test in it that must notice */
    const char *test;
    const char *file;
    const char *with; /* stands once in the file */
    const char *without;
} Protection;

/* Ends with an empty entry. */
extern const Protection protections[];
