/* The predictor agent on images: folders, raw video, and images behind their rows. */
#include "common/base/files.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/model_file.h"
#include "edge/clips.h"
#include "tests/support/fixtures.h"
#include "tests/support/lone_predictor.h"
#include "tests/support/segmenters.h"
#include "tests/support/testing.h"

enum { FRAMES = 40 };

static const char *model_path;
static GPtrArray *frames;

static int prepare(void **) {
    g_autoptr(Model) model = model_with_segmenter(quick_segmenter(VIEW_POOL));
    model->config->alarm = (AlarmRule){.threshold = 0.01, .raise_ms = 10, .release_ms = 10};
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 1, 2);
    frames = images_new();
    for (size_t i = 0; i < FRAMES; i++) {
        g_auto(Shot) shot = film_pool(welds->pdata[0], i);
        g_ptr_array_add(frames, image_ref(shot.frame));
    }
    return model_write_file(model, model_path = scratch("m.model"), nullptr) ? 0 : -1;
}

static const char *write_frames(const char *folder) {
    assert_succeeds(folder_make(scratch(folder), &error));
    for (size_t i = 0; i < FRAMES; i++)
        assert_succeeds(image_write_png(scratch(format("%s/%zu.png", folder, i)), frames->pdata[i], &error));
    return scratch(folder);
}

/* `input` is a shell command. */
static Output run_piped(const char *input, const char *options) {
    return run_program("sh", "-c",
                       format("cd %s; %s | %s/weldloop-edge predictor --model m.model %s", scratch(""), input,
                              program_folder(), options));
}

/* Without the "stale" lines of a slow machine. */
static const char *verdicts_of(Output output) {
    assert_int_equal(output.status, 0);
    return columns(run_successfully("grep", "-v", "stale", scratch_file("all.csv", output.out)), "3-8");
}

static FILE *open_scratch(const char *name) {
    return fopen(scratch(name), "we");
}

static void put_image(FILE *stream, const char *row, GBytes *image) {
    fprintf(stream, "%s,%zu\n", row, g_bytes_get_size(image));
    fwrite(g_bytes_get_data(image, nullptr), 1, g_bytes_get_size(image), stream);
    g_bytes_unref(image);
}

static void every_way_in_gives_the_same_verdicts(void **) {
    const char *expected =
        verdicts_of(run_program("weldloop-edge", "predictor", "--model", model_path, write_frames("plain")));
    assert_null(strstr(strstr(expected, "\n19,"), "invalid"));
    FILE *raw = open_scratch("raw"), *deep = open_scratch("deep"), *rows = open_scratch("rows");
    fputs("time_s,weld,image_bytes\n", rows);
    for (size_t i = 0; i < FRAMES; i++) {
        const Image *frame = frames->pdata[i];
        fwrite(frame->u8, 1, image_bytes(frame), raw);
        for (size_t pixel = 0; pixel < image_pixels(frame); pixel++)
            fwrite((uint8_t[]){0, frame->u8[pixel]}, 1, 2, deep);
        put_image(rows, format("%.2f,w", (double)i / 100), image_encode_png(frame));
    }
    assert_int_equal(fclose(raw) | fclose(deep) | fclose(rows), 0);
    assert_succeeds(image_write_tiff(scratch("stack.tif"), frames, &error));
    assert_string_equal(verdicts_of(run_piped("cat raw", "--video 192x128 --every-frame")), expected);
    assert_string_equal(verdicts_of(run_piped("cat deep", "--video 192x128:GRAY16_LE --every-frame")),
                        expected);
    assert_string_equal(verdicts_of(run_piped("cat rows", "--every-frame")), expected);
    assert_string_equal(verdicts_of(run_piped("true", "stack.tif")), expected);
    assert_contains(run_piped("head -c 30000 raw", "--video 192x128").err,
                    "ended after 5424 of a frame's 24576 bytes");
    assert_contains(run_piped("true", "--video 192x128:rgb24").err, "as in 800x600:gray");
}

static void bad_images_are_named_and_the_agent_runs_on(void **) {
    const char *folder = write_frames("mixed");
    const char *expected =
        columns(run_successfully("weldloop-edge", "predictor", "--model", model_path, folder), "1,4");
    run_successfully(
        "sh", "-c",
        format("cd %s; convert 21.png PNG48:21.png; convert 22.png -type TrueColor BMP3:22.png", folder));
    assert_string_equal(
        columns(run_successfully("weldloop-edge", "predictor", "--model", model_path, folder), "1,4"),
        expected);

    g_autoptr(Image) huge = image_new(1, 20000, SAMPLE_U8);
    assert_succeeds(image_write_png(scratch("mixed/27.png"), huge, &error));
    run_successfully(
        "sh", "-c",
        format("cd %s; truncate -s 900 25.png; convert 29.png -resize 50%% 29.png; : >31.png", folder));
    Output output = run_program("weldloop-edge", "predictor", "--model", model_path, folder);
    assert_int_equal(output.status, 0);
    assert_contains(output.err, "25.png: damaged PNG");
    assert_contains(output.err, "27.png: the image is 20000x1");
    assert_contains(output.err, "29.png: the frame is 96x64, and the segmenter is calibrated for 192x128");
    assert_contains(output.err, "31.png: the image is empty");
    assert_contains(columns(output.out, "1,3,11"), ",,bad_line\n0.320000,28,\n");
    assert_contains(
        run_program("weldloop-edge", "predictor", "--model", model_path, scratch("mixed/29.png")).err,
        "no frame could be used");
    scratch_file("mixed/frames.csv", "time_s\n0\n0.01\n");
    assert_contains(run_program("weldloop-edge", "predictor", "--model", model_path, folder).err,
                    "the rows run out after 2");
}

static void a_bad_row_or_image_does_not_lose_the_streams_place(void **) {
    FILE *rows = open_scratch("rows");
    fputs("time_s,image_bytes\n", rows);
    put_image(rows, "soon", image_encode_png(frames->pdata[0]));
    put_image(rows, "0.01", g_bytes_new_static("end\nend\n", 8));
    put_image(rows, "0.02", image_encode_png(frames->pdata[0]));
    fputs("0.03,999999999999\n0.04,1\nx", rows);
    assert_int_equal(fclose(rows), 0);
    Output output = run_piped("cat rows", "--every-frame");
    assert_string_equal(columns(output.out, "11"), "reason\nbad_line\nbad_line\nwarming_up\n");
    assert_contains(output.err, "frame 2: not a PNG");
    assert_contains(output.err, "from 1 byte to 256 MiB");
    assert_int_equal(output.status, 1);
}

static void frames_that_come_too_fast_are_dropped_and_counted(void **) {
    Output output = run_piped("head -c $((24576 * 2000)) /dev/urandom >noise; cat noise",
                              "--video 192x128 --data busy --clip-quota-mb 0");
    const char *summary = strstr(output.err, "2000 frames came, and ");
    assert_non_null(summary);
    const long dropped = strtol(summary + strlen("2000 frames came, and "), nullptr, 10);
    assert_between(dropped, 1, 1999);
    assert_contains(output.err, format("%ld dropped\n", dropped));
    assert_true(g_str_has_suffix(columns(verdicts_of(output), "1"), format("\n%ld\n", 2000 - dropped - 1)));
}

static size_t count_pages(const char *path) {
    g_autoptr(ImageFile) file = image_file_open(path, nullptr);
    size_t pages = 0;
    for (; image_file_has_next(file); pages++)
        image_free(image_file_next(file, nullptr));
    return pages;
}

static void an_alarm_leaves_the_frames_around_it(void **) {
    const char *verdicts = run_successfully("weldloop-edge", "predictor", "--model", model_path, "--data",
                                            scratch("agent"), "--clip-s", "0.1", write_frames("w 7"));
    const size_t alarm = 19 + !strstr(columns(verdicts, "3,8"), "\n19,1");
    g_autoptr(GPtrArray) clips = folder_list(scratch("agent/clips"), nullptr);
    assert_int_equal(clips->len, 1);
    assert_true(g_str_has_suffix(clips->pdata[0], "Z-w_7.tif"));
    assert_int_equal(count_pages(clips->pdata[0]), 11);
    g_autoptr(Image) first = image_read(clips->pdata[0], nullptr);
    assert_memory_equal(first->u8, ((const Image *)frames->pdata[alarm - 5])->u8, image_bytes(first));
}

static void the_oldest_clips_make_room_and_none_outgrows_the_quota(void **) {
    for (size_t weld = 1; weld <= 4; weld++) {
        Clips *clips =
            clips_new(scratch("clips"), &(ClipOptions){.seconds = weld < 4 ? 0.04 : 60, .quota_mb = 0.3});
        for (size_t i = 0; i < FRAMES; i++)
            clips_add(clips, frames->pdata[i], (int64_t)i * 10000, i >= 20, format("../%zu", weld));
        clips_free(clips);
        g_autoptr(GPtrArray) kept = folder_list(scratch("clips"), nullptr);
        assert_int_equal(kept->len, weld % 3 == 1 ? 1 : 2);
        assert_true(g_str_has_suffix(kept->pdata[kept->len - 1], format("-___%zu.tif", weld)));
        assert_int_equal(count_pages(kept->pdata[kept->len - 1]), weld < 4 ? 5 : 12);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_in_gives_the_same_verdicts),
        cmocka_unit_test(bad_images_are_named_and_the_agent_runs_on),
        cmocka_unit_test(a_bad_row_or_image_does_not_lose_the_streams_place),
        cmocka_unit_test(frames_that_come_too_fast_are_dropped_and_counted),
        cmocka_unit_test(an_alarm_leaves_the_frames_around_it),
        cmocka_unit_test(the_oldest_clips_make_room_and_none_outgrows_the_quota),
    };
    return cmocka_run_group_tests(tests, prepare, nullptr);
}
