/* Tensors that share memory never meet, in whatever order a graph runs the chains. */
#include "trial.h"

#include "stages/detect/cuda/gpu_network.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

typedef struct {
    const network *net;
    gpu_tensors placed;
    bool is_written[MAX_TENSORS], is_spoilt[MAX_TENSORS], has_run[MAX_UNITS];
} rehearsal;

/* Gives the stored tensors that the chain reads or, with `writes`, writes. */
static int tensors_of(const network *net, int chain, bool writes, int *found) {
    const network_unit *first = &net->units[net->chains[chain].first];
    int count = 0;
    for (const network_unit *unit = first; unit < first + net->chains[chain].count; unit++) {
        const int made[] = {unit->output, unit->pooled, NO_TENSOR},
                  read[] = {unit == first ? unit->input.fine : NO_TENSOR, unit->input.coarse,
                            unit->residual};
        for (const int *at = writes ? made : read, *end = at + 3; at < end; at++)
            if (*at != NO_TENSOR && net->tensors[*at].stored)
                found[count++] = *at;
    }
    return count;
}

static bool overlap(const rehearsal *run, int one, int other) {
    const half_tensor first = run->placed.tensors[one], second = run->placed.tensors[other];
    return first.data < second.data + half_index(second, 0, 0, run->net->tensors[other].channels) &&
           second.data < first.data + half_index(first, 0, 0, run->net->tensors[one].channels);
}

/* False if its inputs are not there yet. It writes first, as a kernel reads while it writes. */
static bool try_to_run(rehearsal *run, int chain) {
    int read[3 * MAX_CHAIN_UNITS], made[3 * MAX_CHAIN_UNITS];
    const int reads = tensors_of(run->net, chain, false, read),
              writes = tensors_of(run->net, chain, true, made);
    for (int index = 0; index < reads; index++)
        if (!run->is_written[read[index]])
            return false;
    for (int index = 0; index < writes; index++) {
        for (int other = 0; other < run->net->tensor_count; other++)
            run->is_spoilt[other] |= run->is_written[other] && overlap(run, made[index], other);
        run->is_written[made[index]] = true;
    }
    for (int index = 0; index < reads; index++)
        assert_false(run->is_spoilt[read[index]]);
    return run->has_run[chain] = true;
}

TEST(no_order_of_the_chains_reads_a_tensor_that_was_written_over) {
    int savings = 0;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        trial *test = trial_create(seed, 40);
        const network *net = test->net;
        static rehearsal run;
        arena plain = {0}, reusing = {0};
        gpu_tensors_place(&run.placed, net, 256, 128, &plain);
        gpu_tensors_place_reusing(&run.placed, net, 256, 128, &reusing);
        assert_true(reusing.used <= plain.used);
        savings += reusing.used < plain.used;
        uint8_t *memory = malloc(reusing.used);
        for (int order = 0; order < 20; order++) {
            run = (rehearsal){.net = net};
            gpu_tensors_place_reusing(&run.placed, net, 256, 128, &(arena){memory, 0});
            for (int done = 0; done < net->chain_count;) {
                const int chain = random_between(&test->seed, 0, net->chain_count - 1);
                done += !run.has_run[chain] && try_to_run(&run, chain);
            }
            for (int tensor = 0; tensor < net->tensor_count; tensor++)
                assert_false(network_predicts_from(net, tensor) && run.is_spoilt[tensor]);
        }
        free(memory);
        trial_free(test);
    }
    assert_true(savings > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_order_of_the_chains_reads_a_tensor_that_was_written_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
