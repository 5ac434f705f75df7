#include "common/tasks/melt_pool/familiar.h"

#include <math.h>

enum { POWER_ITERATIONS = 12 };

/* The root mean square of a familiar tick's deviations, in spreads, is at most this. */
static const float farthest = 2;

static float dot(const float *a, const float *b, size_t width) {
    float sum = 0;
    for (size_t i = 0; i < width; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_scaled(float *sum, float factor, const float *values, size_t width) {
    for (size_t i = 0; i < width; i++)
        sum[i] += factor * values[i];
}

/* Takes the part along `axis` out of `values`, and returns its length. */
static float take_out(const float *axis, float *values, size_t width) {
    float along = dot(axis, values, width);
    add_scaled(values, -along, axis, width);
    return along;
}

/* The direction in which centred rows vary most. */
static void find_axis(const float *rows, size_t count, size_t width, float *axis) {
    for (size_t i = 0; i < width; i++)
        axis[i] = 1 / (float)(i + 1);
    for (size_t iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
        float next[MAX_FEATURES] = {};
        for (const float *row = rows; row < rows + count * width; row += width)
            add_scaled(next, dot(axis, row, width) / (float)count, row, width);
        float length = sqrtf(dot(next, next, width));
        for (size_t i = 0; i < width; i++)
            axis[i] = isnormal(length) ? next[i] / length : 0;
    }
}

static float widened(double squares, size_t count, float margin) {
    return hypotf((float)sqrt(squares / (double)count), margin);
}

void familiar_add(Familiar *familiar, float *rows, size_t count, size_t width, Margin margin) {
    if (count == 0 || familiar->count == FAMILIAR_CLOUDS)
        return;
    Cloud *cloud = &familiar->clouds[familiar->count++];
    for (size_t i = 0; i < width; i++) {
        double sum = 0;
        for (size_t row = 0; row < count; row++)
            sum += rows[row * width + i];
        cloud->centre[i] = (float)(sum / (double)count);
    }
    for (size_t row = 0; row < count; row++)
        add_scaled(rows + row * width, -1, cloud->centre, width);
    for (size_t axis = 0; axis < FAMILIAR_AXES; axis++) {
        find_axis(rows, count, width, cloud->axes[axis]);
        double squares = 0;
        for (size_t row = 0; row < count; row++)
            squares += pow(take_out(cloud->axes[axis], rows + row * width, width), 2);
        cloud->axis_spread[axis] = widened(squares, count, margin.along_axes);
    }
    for (size_t i = 0; i < width; i++) {
        double squares = 0;
        for (size_t row = 0; row < count; row++)
            squares += pow(rows[row * width + i], 2);
        cloud->spread[i] = widened(squares, count, margin.across);
    }
}

static float square(float value) {
    return value * value;
}

static bool cloud_holds(const Cloud *cloud, const float *levels, size_t width) {
    float rest[MAX_FEATURES];
    for (size_t i = 0; i < width; i++)
        rest[i] = levels[i] - cloud->centre[i];
    float squares = 0;
    for (size_t axis = 0; axis < FAMILIAR_AXES; axis++)
        squares += square(take_out(cloud->axes[axis], rest, width) / cloud->axis_spread[axis]);
    for (size_t i = 0; i < width; i++)
        squares += square(rest[i] / cloud->spread[i]);
    return squares <= square(farthest) * (float)(width + FAMILIAR_AXES);
}

bool familiar_holds(const Familiar *familiar, const float *levels, size_t width, size_t *hint) {
    for (size_t tried = 0; tried < familiar->count; tried++) {
        if (cloud_holds(&familiar->clouds[*hint], levels, width))
            return true;
        *hint = (*hint + 1) % familiar->count;
    }
    return familiar->count == 0;
}

json_t *familiar_to_json(const Familiar *familiar, size_t width) {
    json_t *json = json_array();
    for (const Cloud *cloud = familiar->clouds; cloud < familiar->clouds + familiar->count; cloud++) {
        json_t *axes = json_array();
        for (size_t axis = 0; axis < FAMILIAR_AXES; axis++)
            json_array_append_new(axes, json_floats(cloud->axes[axis], width));
        json_array_append_new(json,
                              json_pack("{so so so so}", "centre", json_floats(cloud->centre, width), "axes",
                                        axes, "axis_spread", json_floats(cloud->axis_spread, FAMILIAR_AXES),
                                        "spread", json_floats(cloud->spread, width)));
    }
    return json;
}

static bool cloud_from_json(const json_t *json, size_t width, Cloud *cloud, GError **error) {
    for (size_t axis = 0; axis < FAMILIAR_AXES; axis++)
        if (!json_read_floats(json_array_get(json_object_get(json, "axes"), axis), cloud->axes[axis], width,
                              error))
            return false;
    return json_read_floats(json_object_get(json, "centre"), cloud->centre, width, error) &&
           json_read_floats(json_object_get(json, "axis_spread"), cloud->axis_spread, FAMILIAR_AXES, error) &&
           json_read_floats(json_object_get(json, "spread"), cloud->spread, width, error);
}

bool familiar_from_json(const json_t *json, size_t width, Familiar *familiar, GError **error) {
    if (!json_is_array(json) || json_array_size(json) > FAMILIAR_CLOUDS)
        return FAIL(error, ERROR_INVALID, "expected a list of at most %d clouds", FAMILIAR_CLOUDS);
    familiar->count = json_array_size(json);
    for (size_t i = 0; i < familiar->count; i++)
        if (!cloud_from_json(json_array_get(json, i), width, &familiar->clouds[i], error))
            return false;
    return true;
}
