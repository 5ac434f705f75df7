/* Prints a verdict for each line of features on standard input.
 *   cc example.c $(pkg-config --cflags --libs weldloop) -o example && ./example cell.model < weld.txt */
#include <stdio.h>
#include <weldloop.h>

int main(int argc, char **argv) {
    Weldloop *cell = weldloop_open(&(WeldloopOptions){sizeof(WeldloopOptions), .model = argv[argc - 1]});
    if (!cell) {
        fprintf(stderr, "%s\n", weldloop_error());
        return 1;
    }
    size_t count = 0;
    weldloop_features(cell, &count);
    weldloop_set_signal(cell, "speed_mm_s", 3);
    weldloop_start_weld(cell, "weld-1", NULL, NULL, NULL);

    float features[64];
    for (size_t read = 0; scanf("%f%*[, \n]", &features[read % count]) == 1;) {
        if (++read % count != 0)
            continue;
        const WeldloopVerdict *verdict = weldloop_push(cell, WELDLOOP_NOW, features, count);
        if (verdict->valid)
            printf("%s%s\n", weldloop_states(cell, NULL)[verdict->state], verdict->alarm ? " ALARM" : "");
        else
            printf("no verdict: %s\n", verdict->reason);
    }
    weldloop_close(cell);
    return 0;
}
