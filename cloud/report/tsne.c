#include "cloud/report/tsne.h"

#include "common/base/random.h"

#include <glib.h>
#include <math.h>

enum { STEPS = 400, EARLY_STEPS = 100, SEARCH_STEPS = 40 };
static const double most_perplexity = 30;
static const float early_exaggeration = 12;

/* Squared, less that of the nearest, which keeps the exponentials below in range. */
static void measure_distances(const float *vectors, size_t count, size_t width, size_t from,
                              double *distances) {
    double nearest = INFINITY;
    for (size_t to = 0; to < count; to++) {
        distances[to] = 0;
        for (size_t i = 0; i < width; i++) {
            double difference = vectors[from * width + i] - vectors[to * width + i];
            distances[to] += difference * difference;
        }
        if (to != from)
            nearest = fmin(nearest, distances[to]);
    }
    for (size_t to = 0; to < count; to++)
        distances[to] -= nearest;
}

/* The chance that each other vector is picked as a neighbour. Returns its entropy. */
static double weigh_neighbours(const double *distances, size_t count, size_t from, double sharpness,
                               float *chances) {
    double sum = 0;
    for (size_t to = 0; to < count; to++) {
        chances[to] = to == from ? 0 : expf((float)(-sharpness * distances[to]));
        sum += chances[to];
    }
    double entropy = log(sum);
    for (size_t to = 0; to < count; to++) {
        chances[to] /= (float)sum;
        entropy += sharpness * distances[to] * chances[to];
    }
    return entropy;
}

/* [count][count], symmetric, summing to 1. */
static float *affinities_of(const float *vectors, size_t count, size_t width) {
    const double wanted_entropy = log(fmin(most_perplexity, fmax(1, (double)count / 3)));
    float *affinities = g_new(float, (count * count));
    g_autofree double *distances = g_new(double, count);
    for (size_t from = 0; from < count; from++) {
        measure_distances(vectors, count, width, from, distances);
        double log_sharpness = 0;
        for (int step = 0; step < SEARCH_STEPS; step++) {
            double excess =
                weigh_neighbours(distances, count, from, exp(log_sharpness), affinities + from * count) -
                wanted_entropy;
            if (fabs(excess) < 0.01)
                break;
            log_sharpness += copysign(ldexp(16, -step), excess);
        }
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            affinities[i * count + j] = affinities[j * count + i] =
                (affinities[i * count + j] + affinities[j * count + i]) / (float)(2 * count);
    return affinities;
}

typedef struct {
    MapPoint pull; /* towards its neighbours */
    MapPoint push; /* away from all, before normalising */
    MapPoint velocity;
} Motion;

/* Returns the sum of all pairs' closeness, which normalises the pushes. */
static float find_forces(const float *affinities, const MapPoint *points, size_t count, Motion *motions) {
    float total = 0;
    for (size_t i = 0; i < count; i++) {
        MapPoint pull = {};
        MapPoint push = {};
        float sum = 0;
        for (size_t j = 0; j < count; j++) {
            MapPoint away = {points[i].x - points[j].x, points[i].y - points[j].y};
            float closeness = 1 / (1 + away.x * away.x + away.y * away.y);
            pull.x -= affinities[i * count + j] * closeness * away.x;
            pull.y -= affinities[i * count + j] * closeness * away.y;
            push.x += closeness * closeness * away.x;
            push.y += closeness * closeness * away.y;
            sum += closeness;
        }
        motions[i].pull = pull;
        motions[i].push = push;
        total += sum - 1;
    }
    return total;
}

MapPoint *tsne_map(const float *vectors, size_t count, size_t width, uint64_t seed) {
    MapPoint *points = g_new0(MapPoint, count);
    if (count < 2)
        return points;
    Random random = random_seeded(seed);
    for (size_t i = 0; i < count; i++) {
        points[i].x = (float)(1e-2 * random_normal(&random));
        points[i].y = (float)(1e-2 * random_normal(&random));
    }
    g_autofree float *affinities = affinities_of(vectors, count, width);
    g_autofree Motion *motions = g_new0(Motion, count);
    for (int step = 0; step < STEPS; step++) {
        const float exaggeration = step < EARLY_STEPS ? early_exaggeration : 1;
        const float momentum = step < EARLY_STEPS ? 0.5f : 0.8f;
        const float rate = (float)count / exaggeration; /* about the largest that is stable */
        const float total = find_forces(affinities, points, count, motions);
        for (size_t i = 0; i < count; i++) {
            Motion *motion = &motions[i];
            motion->velocity.x = momentum * motion->velocity.x +
                                 rate * (exaggeration * motion->pull.x + motion->push.x / total);
            motion->velocity.y = momentum * motion->velocity.y +
                                 rate * (exaggeration * motion->pull.y + motion->push.y / total);
            points[i].x += motion->velocity.x;
            points[i].y += motion->velocity.y;
        }
    }
    return points;
}
