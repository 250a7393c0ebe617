#include "stages/detect/cpu/cpu_network.h"

static float value_at(const network_predictor *predictor, const cpu_tensors *tensors, int value,
                      int x, int y) {
    return *row_value(tensor_row(&tensors->tensors[predictor->values[value].tensor], x, y), 0,
                      predictor->values[value].channel);
}

static void gather(const network_predictor *predictor, const cpu_tensors *tensors,
                   const network_pass *pass) {
    const float lowest = pass_floor(pass, predictor->finds);
    const float_tensor *shape = &tensors->tensors[predictor->values[CELL_OBJ].tensor];
    for (int y = 0; y < shape->height; y++)
        for (int x = 0; x < shape->width; x++) {
            if (!(value_at(predictor, tensors, CELL_OBJ, x, y) >= lowest &&
                  value_at(predictor, tensors, CELL_CLS, x, y) >= lowest))
                continue;
            candidate *found = &pass->candidates.items[(*pass->candidates.count)++];
            *found = (candidate){.column = (uint16_t)x,
                                 .row = (uint16_t)y,
                                 .stride = (uint16_t)predictor->stride,
                                 .is_head = predictor->finds == FINDS_HEADS};
            for (int value = 0; value < predicted_values(predictor->finds); value++)
                found->values[value] = value_at(predictor, tensors, value, x, y);
        }
}

void cpu_find_candidates(const network *net, const cpu_tensors *tensors, const network_pass *pass) {
    *pass->candidates.count = 0;
    for (int index = 0; index < net->predictor_count; index++)
        gather(&net->predictors[index], tensors, pass);
}
