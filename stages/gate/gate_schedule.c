/* The rolling refresh sweeps down the rows of tiles once a period, by the frames' own clock. */
#include "stages/gate/gate.h"

/* A band costs its own rows and the network's reach around them, so a few tall ones cost least. */
enum {
    BANDS = 5
};

void gate_order(gate_schedule *schedule, int tile_rows, int64_t time_ns, gate_exchange *exchange) {
    const int bands = min_int(BANDS, tile_rows);
    const int64_t band_ns = schedule->period_ns / bands, whole_sweep_ns = band_ns * bands;
    const bool follows = schedule->started && time_ns >= schedule->last_ns;
    uint64_t step_ns = (uint64_t)time_ns - (uint64_t)schedule->last_ns;
    /* A clock that stands still must not stop the sweep. */
    if (step_ns == 0)
        step_ns = (uint64_t)band_ns;
    gate_doubts_order(&schedule->doubts, exchange);
    exchange->is_first = !schedule->started;
    schedule->started = true;
    schedule->last_ns = time_ns;

    exchange->refresh_all = !follows || band_ns <= 0 || step_ns >= (uint64_t)whole_sweep_ns;
    if (exchange->refresh_all) {
        schedule->sweep_ns = 0;
        exchange->band_first = exchange->band_end = 0;
        return;
    }
    const uint64_t from_ns = (uint64_t)(schedule->sweep_ns % whole_sweep_ns),
                   to_ns = from_ns + step_ns;
    exchange->band_first = (int)(from_ns / (uint64_t)band_ns) * tile_rows / bands;
    exchange->band_end = (int)(to_ns / (uint64_t)band_ns) * tile_rows / bands;
    schedule->sweep_ns = (int64_t)(to_ns % (uint64_t)whole_sweep_ns);
}
