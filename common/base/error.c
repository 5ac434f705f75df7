#include "common/base/error.h"

GQuark weldloop_error_quark(void) {
    return g_quark_from_static_string("weldloop-error");
}
