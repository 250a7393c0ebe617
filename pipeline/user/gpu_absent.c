#include "pipeline/user/gpu.h"

const user_gpu_calls USER_GPU = {0};
