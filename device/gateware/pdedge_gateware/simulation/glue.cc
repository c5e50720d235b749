// Clocks the CXXRTL model of harness.py, and holds its memory. model.py is the other side.
#define _LIBCPP_VERBOSE_ABORT(...) __builtin_trap()
#include <cstdlib>
#include "harness.cc"

// With these, nothing needs the C++ library, which Zig would take a minute to build.
void *operator new(size_t size) { return malloc(size); }
void *operator new[](size_t size) { return malloc(size); }
void operator delete(void *block) noexcept { free(block); }
void operator delete[](void *block) noexcept { free(block); }
void operator delete(void *block, size_t) noexcept { free(block); }
void operator delete[](void *block, size_t) noexcept { free(block); }

using Harness = cxxrtl_design::p_harness;
struct Wires { uint32_t asked, writes, address, value, paused, refusing, answered, reading, signs; };
struct Memory { uint64_t *words, sound_bits; uint32_t first, size; };
#define EXPORT extern "C" __attribute__((visibility("default")))

// Only rising edges do anything, so the falling ones are not evaluated.
template <bool bus> __attribute__((flatten)) static void tick(Harness &h) {
    h.p_tick__clk.set(true), h.prev_p_tick__clk.set(false);
    h.p_clk.set(bus), h.prev_p_clk.set(false);
    for (bool settled = false; !settled;) settled = h.Harness::eval(nullptr), settled |= !h.Harness::commit();
}

EXPORT Harness *create() { return new Harness; }
EXPORT void destroy(Harness *h) { delete h; }

// Each cycle of the bus is TICKS_PER_CYCLE ticks, and each tick has an entry in both arrays of pads.
EXPORT void run(Harness &h, Wires &wires, Memory &memory, size_t cycles, const uint16_t *pads_in, uint16_t *pads_out) {
    h.p_asked.set(wires.asked), h.p_writes.set(wires.writes), h.p_memory__paused.set(wires.paused);
    h.p_address.set(wires.address), h.p_value.set(wires.value);
    while (cycles--) {
        uint32_t from = h.p_read__address.get<uint32_t>() - memory.first;
        uint32_t to = h.p_write__address.get<uint32_t>() - memory.first;
        h.p_read__refused.set(from >= memory.size);
        h.p_write__refused.set(to >= memory.size || wires.refusing);
        if (from < memory.size) h.p_word__read.set(memory.words[from / 8]);
        if (to < memory.size && h.p_store.get<bool>() && memory.sound_bits)
            memory.words[to / 8] = h.p_word__written.get<uint64_t>() & memory.sound_bits;
        for (int n = 0; n < TICKS_PER_CYCLE; n++) {
            h.p_pads__in.set(*pads_in++);
            n ? tick<false>(h) : tick<true>(h);
            *pads_out++ = h.p_pads__out.get<uint16_t>();
        }
    }
    wires.answered = h.p_answered.get<bool>(), wires.reading = h.p_reading.get<uint32_t>();
    wires.signs = h.p_signs.get<uint32_t>();
}
