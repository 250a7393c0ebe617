/* Parsing the model would be most of the time of a test that opens hundreds of pipelines. The
 * linker sends the product's calls here, and they all share the first. */
#include "stages/detect/model/network.h"

__typeof__(network_from_onnx) __real_network_from_onnx, __wrap_network_from_onnx;
__typeof__(network_free) __wrap_network_free;

saccade_status __wrap_network_from_onnx(const uint8_t *data, size_t size, bool with_heads,
                                        network **loaded, saccade_error *error) {
    static network *first;
    const saccade_status status =
        first ? SACCADE_OK : __real_network_from_onnx(data, size, with_heads, &first, error);
    *loaded = first;
    return status;
}

void __wrap_network_free(network *net) {
    (void)net;
}
