#include "cloud/learn/simplex.h"

#include "common/base/order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double at[SIMPLEX_MOST_SIZE];
    double cost;
} Vertex;

typedef struct {
    SimplexCost *cost;
    void *context;
} Function;

static int compare_costs(const void *left, const void *right) {
    return order_of(((const Vertex *)left)->cost, ((const Vertex *)right)->cost);
}

static Vertex costed(const Function *function, Vertex vertex) {
    vertex.cost = fmin(function->cost(function->context, vertex.at), 1e300); /* NaN too */
    return vertex;
}

static Vertex between(const Function *function, const Vertex *from, const Vertex *to, double share) {
    Vertex vertex = *from;
    for (size_t i = 0; i < SIMPLEX_MOST_SIZE; i++)
        vertex.at[i] += share * (to->at[i] - from->at[i]);
    return costed(function, vertex);
}

/* The vertices are sorted, and the last is the worst. */
static void move(const Function *function, Vertex *vertices, size_t size) {
    Vertex *worst = &vertices[size];
    Vertex centre = {};
    for (size_t vertex = 0; vertex < size; vertex++)
        for (size_t i = 0; i < size; i++)
            centre.at[i] += vertices[vertex].at[i] / (double)size;
    Vertex mirrored = between(function, &centre, worst, -1);
    if (mirrored.cost < vertices[size - 1].cost) {
        Vertex further = mirrored.cost < vertices[0].cost ? between(function, &centre, worst, -2) : mirrored;
        *worst = further.cost < mirrored.cost ? further : mirrored;
        return;
    }
    Vertex nearer = between(function, &centre, mirrored.cost < worst->cost ? &mirrored : worst, 0.5);
    if (nearer.cost < fmin(mirrored.cost, worst->cost)) {
        *worst = nearer;
        return;
    }
    for (size_t vertex = 1; vertex <= size; vertex++)
        vertices[vertex] = between(function, &vertices[0], &vertices[vertex], 0.5);
}

void simplex_minimise(SimplexCost *cost, void *context, double *point, size_t size, double stride,
                      size_t moves) {
    const Function function = {cost, context};
    Vertex vertices[SIMPLEX_MOST_SIZE + 1] = {};
    for (size_t vertex = 0; vertex <= size; vertex++) {
        memcpy(vertices[vertex].at, point, size * sizeof *point);
        if (vertex < size)
            vertices[vertex].at[vertex] += stride;
        vertices[vertex] = costed(&function, vertices[vertex]);
    }
    qsort(vertices, size + 1, sizeof *vertices, compare_costs);
    for (size_t done = 0; size > 0 && done < moves; done++) {
        move(&function, vertices, size);
        qsort(vertices, size + 1, sizeof *vertices, compare_costs);
    }
    memcpy(point, vertices[0].at, size * sizeof *point);
}
