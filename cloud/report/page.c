#include "cloud/report/page.h"

#include <inttypes.h>
#include <math.h>

static const char style[] =
    "*{box-sizing:border-box;print-color-adjust:exact}"
    "body{margin:0;background:#f3f5f7;color:#1c2630;font:15px/1.45 system-ui,'Segoe UI',Roboto,sans-serif}"
    "main{max-width:1100px;margin:0 auto;padding:28px 24px}"
    "h1{font-size:26px;margin:0 0 4px}h2{font-size:18px;margin:0 0 2px}h3{font-size:14px;margin:0 0 6px}"
    "h1,h3,p,th{overflow-wrap:anywhere}"
    "p{margin:0 0 14px;color:#55626e;font-size:14px}"
    "section,.tile{background:#fff;border:1px solid #dde2e7;border-radius:8px}"
    "section{padding:18px 22px;margin-top:16px;min-width:0;overflow-x:auto}"
    ".warning{background:#fff3d6;border-left:4px solid #e69f00;padding:10px 14px;color:#1c2630}"
    ".tiles,.pair{display:grid;gap:0 16px}"
    ".tiles{grid-template-columns:repeat(auto-fit,minmax(180px,1fr));row-gap:16px}"
    ".pair{grid-template-columns:repeat(auto-fit,minmax(min(420px,100%),1fr))}"
    ".tile{padding:12px 16px;font-size:13px}.tile b{display:block;font-size:27px;line-height:1.3}"
    ".tile span{color:#55626e}"
    "table{border-collapse:collapse;width:100%;font-size:14px;font-variant-numeric:tabular-nums}"
    "th,td{padding:7px 10px;text-align:right;border-bottom:1px solid #e8ecef}"
    "th{font-weight:600}th:first-child{text-align:left}thead th{color:#55626e;font-size:13px}"
    ".matrix td{text-align:center;border:2px solid #fff;min-width:96px}.matrix thead th+th{text-align:center}"
    ".matrix small{display:block;font-size:12px}.matrix .plain{border:0;border-bottom:1px solid #e8ecef}"
    ".legend{display:flex;flex-wrap:wrap;gap:4px 18px;font-size:13px;margin-bottom:10px}"
    ".legend i{display:inline-block;width:12px;height:12px;margin-right:6px;vertical-align:-1px}"
    ".legend .dot{border-radius:50%}.legend .wedge{clip-path:polygon(50% 0,100% 100%,0 100%)}"
    ".legend .bar{height:5px;width:18px;vertical-align:2px}"
    ".weld{margin-top:12px;break-inside:avoid}.weld h3{margin:0}"
    ".weld h3 span{font-weight:400;color:#55626e;margin-left:12px}.weld h3 "
    ".bad{color:#8c1515;font-weight:600}"
    "svg{display:block;width:100%;height:auto}svg text{font-size:12px;fill:#55626e}"
    "svg .end{text-anchor:end}svg .middle{text-anchor:middle}svg .ink{fill:#1c2630}"
    ".grid{stroke:#dde2e7;fill:none}.rule{stroke:#1c2630;stroke-dasharray:4 3;stroke-width:.8}"
    "footer p{margin:16px 0 0;font-size:12px}";

static void put_list(GString *page, const char *format, va_list arguments) G_GNUC_PRINTF(2, 0);

static void put_list(GString *page, const char *format, va_list arguments) {
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    g_string_append(page, markup);
}

void put(GString *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_list(page, format, arguments);
    va_end(arguments);
}

static Figure with_unit(double value, int places, const char *unit) {
    Figure figure = {"–"};
    if (isfinite(value))
        g_snprintf(figure.text, sizeof figure.text, "%.*f%s", places, value, unit);
    return figure;
}

Figure percent(double fraction) {
    return with_unit(100 * fraction, 1, "%");
}

Figure decimal(double value, int places) {
    return with_unit(value, places, "");
}

Figure duration(double seconds) {
    return seconds < 120    ? with_unit(seconds, 1, " s")
           : seconds < 7200 ? with_unit(seconds / 60, 1, " min")
                            : with_unit(seconds / 3600, 1, " h");
}

Figure grouped(uint64_t count) {
    char digits[24];
    Figure figure = {};
    size_t length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (size_t i = 0, written = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            figure.text[written++] = ',';
        figure.text[written++] = digits[i];
    }
    return figure;
}

Figure state_colour(size_t state, size_t classes) {
    static const double stops[3][3] = {{0x3f, 0x8f, 0xcf}, {0xf5, 0xbe, 0x3c}, {0x8c, 0x15, 0x15}};
    double place = 2 * (double)state / (double)(classes - 1);
    size_t below = place < 1 ? 0 : 1;
    Figure colour = {"#"};
    for (size_t i = 0; i < 3; i++)
        g_snprintf(
            colour.text + 1 + 2 * i, 3, "%02lx",
            lround(stops[below][i] + (place - (double)below) * (stops[below + 1][i] - stops[below][i])));
    return colour;
}

double round_step(double span, double most_steps) {
    double least = span / most_steps;
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

void page_begin(GString *page, const char *title) {
    put(page,
        "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/>"
        "<meta name='viewport' content='width=device-width,initial-scale=1'/>"
        "<meta name='generator' content='weldloop " WELDLOOP_VERSION "'/><title>%s</title>\n",
        title);
    g_string_append_printf(page, "<style>%s</style></head>\n<body><main>\n", style);
}

void page_end(GString *page) {
    put(page, "</main></body></html>\n");
}

void section_begin(GString *page, const char *heading, const char *format, ...) {
    put(page, "<section><h2>%s</h2><p>", heading);
    va_list arguments;
    va_start(arguments, format);
    put_list(page, format, arguments);
    va_end(arguments);
    put(page, "</p>\n");
}

void section_end(GString *page) {
    put(page, "</section>\n");
}

void chart_begin(GString *page, double width, double height, const char *label) {
    put(page, "<svg viewBox='0 0 %g %g' role='img' aria-label='%s'>", width, height, label);
}

void put_key(GString *page, const char *mark, const char *colour, const char *text) {
    put(page, "<span><i class='%s' style='background:%s'></i>%s</span>", mark, colour, text);
}
