/* Disks that can be filled: file systems in memory, which only this program and its children see. */
#pragma once

#include <stdint.h>

/* First in main(): starts the program again with mounts of its own, unless the system forbids that. */
void small_disks_enable(char **argv);
bool small_disks_are_enabled(void);

/* Moves the folder, which need not exist yet, onto a disk of its own. */
void small_disk_mount(const char *folder, int size_mb);
void small_disks_unmount(void);

/* As if another program had taken all the free space, and had given it back. */
void small_disk_fill(const char *folder);
void small_disk_resize(const char *folder, int size_mb);

double small_disk_free_mb(const char *folder);
