/* The vector operations that C has no operator for, in AVX2, SSSE3 and NEON. The kernels are in Cython. */
#pragma once
#include <stdint.h>
#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define VECTOR_NAME "avx2"
#define X86(name) _mm256_##name
typedef __m256i Native;
#elif defined(__SSSE3__)
#include <tmmintrin.h>
#define VECTOR_BYTES 16
#define VECTOR_NAME "ssse3"
#define X86(name) _mm_##name
typedef __m128i Native;
#elif defined(__aarch64__)
#include <arm_neon.h>
#define VECTOR_BYTES 16
#define VECTOR_NAME "neon"
#else
#error "rtdet needs an x86-64 or 64-bit ARM system"
#endif

typedef uint8_t Bytes __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t Shorts __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t Unsigned __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t Ints __attribute__((vector_size(VECTOR_BYTES)));
typedef float Floats __attribute__((vector_size(VECTOR_BYTES)));
#define OP static inline __attribute__((always_inline))
#define MEMORY(Type, name) \
    OP Type load_##name(const void *p) { Type v; memcpy(&v, p, sizeof v); return v; } \
    OP void store_##name(void *p, Type v) { memcpy(p, &v, sizeof v); }
MEMORY(Bytes, bytes) MEMORY(Shorts, shorts) MEMORY(Ints, ints) MEMORY(Floats, floats)

OP Shorts all_shorts(int16_t x) { return (Shorts){0} + x; }
OP Ints all_ints(int32_t x) { return (Ints){0} + x; }
OP Floats all_floats(float x) { return (Floats){0} + x; }
OP Shorts shift_down(Shorts v, int bits) { return (Shorts)((Unsigned)v >> bits); }
OP Floats rough_roots(Floats v) { return (Floats)(((Ints)v >> 1) + 0x1fbb4000); }
OP Shorts as_shorts(Bytes v) { return (Shorts)v; }
OP Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }
OP Ints to_ints(Floats v) { return __builtin_convertvector(v, Ints); }

#ifdef X86
OP Bytes held(Bytes v) { __asm__("" : "+x"(v)); return v; }
OP int cpu_has_avx2(void) { return __builtin_cpu_supports("avx2") != 0; }
OP Shorts smaller(Shorts a, Shorts b) { return (Shorts)X86(min_epi16)((Native)a, (Native)b); }
OP Shorts larger(Shorts a, Shorts b) { return (Shorts)X86(max_epi16)((Native)a, (Native)b); }
OP Shorts magnitude(Shorts a) { return (Shorts)X86(abs_epi16)((Native)a); }
OP Floats smaller_floats(Floats a, Floats b) { return X86(min_ps)(a, b); }
OP Bytes pick(Bytes v, Bytes index) { return (Bytes)X86(shuffle_epi8)((Native)v, (Native)index); }
OP Shorts weigh_bytes(Bytes v, Bytes w) { return (Shorts)X86(maddubs_epi16)((Native)v, (Native)w); }
OP Ints weigh_shorts(Shorts v, Shorts w) { return (Ints)X86(madd_epi16)((Native)v, (Native)w); }
OP Shorts add_products(Shorts sum, Bytes v, Bytes w) { return sum + weigh_bytes(v, w); }
OP Ints add_pairs(Ints sum, Shorts v) { return sum + weigh_shorts(v, all_shorts(1)); }
OP void store_totals(int32_t *p, Ints a, Ints b, Ints c, Ints d) {
    Native sums = X86(hadd_epi32)(X86(hadd_epi32)((Native)a, (Native)b), X86(hadd_epi32)((Native)c, (Native)d));
#ifdef __AVX2__
    _mm_storeu_si128((__m128i *)p, _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1)));
#else
    store_ints(p, (Ints)sums);
#endif
}
#else
OP Bytes held(Bytes v) { return v; }
OP int cpu_has_avx2(void) { return 0; }
OP Shorts smaller(Shorts a, Shorts b) { return (Shorts)vminq_s16((int16x8_t)a, (int16x8_t)b); }
OP Shorts larger(Shorts a, Shorts b) { return (Shorts)vmaxq_s16((int16x8_t)a, (int16x8_t)b); }
OP Shorts magnitude(Shorts a) { return (Shorts)vabsq_s16((int16x8_t)a); }
OP Floats smaller_floats(Floats a, Floats b) { return (Floats)vminq_f32((float32x4_t)a, (float32x4_t)b); }
OP Bytes pick(Bytes v, Bytes index) { return (Bytes)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)index); }
OP Shorts weigh_bytes(Bytes v, Bytes w) {
    uint8x16_t a = (uint8x16_t)v, b = (uint8x16_t)w;
    return (Shorts)vpaddq_u16(vmull_u8(vget_low_u8(a), vget_low_u8(b)), vmull_high_u8(a, b));
}
OP Ints weigh_shorts(Shorts v, Shorts w) {
    int16x8_t a = (int16x8_t)v, b = (int16x8_t)w;
    return (Ints)vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
}
OP Shorts add_products(Shorts sum, Bytes v, Bytes w) {
    int8x16_t a = (int8x16_t)v, b = (int8x16_t)w;
    return (Shorts)vmlal_high_s8(vmlal_s8((int16x8_t)sum, vget_low_s8(a), vget_low_s8(b)), a, b);
}
OP Ints add_pairs(Ints sum, Shorts v) { return (Ints)vpadalq_s16((int32x4_t)sum, (int16x8_t)v); }
OP void store_totals(int32_t *p, Ints a, Ints b, Ints c, Ints d) {
    vst1q_s32(p, vpaddq_s32(vpaddq_s32((int32x4_t)a, (int32x4_t)b), vpaddq_s32((int32x4_t)c, (int32x4_t)d)));
}
#endif

#ifdef __AVX2__
OP Bytes load_groups(const uint8_t *a, const uint8_t *b) { return (Bytes)_mm256_loadu2_m128i((void *)b, (void *)a); }
OP void store_narrowed(uint8_t *p, Shorts v) {
    _mm_storeu_si128((void *)p, _mm_packus_epi16(_mm256_castsi256_si128((Native)v), _mm256_extracti128_si256((Native)v, 1)));
}
#else
OP Bytes load_groups(const uint8_t *a, const uint8_t *b) { return load_bytes(a); }
#ifdef X86
OP void store_narrowed(uint8_t *p, Shorts v) { _mm_storel_epi64((void *)p, _mm_packus_epi16((Native)v, (Native)v)); }
#else
OP void store_narrowed(uint8_t *p, Shorts v) { vst1_u8(p, vqmovun_s16((int16x8_t)v)); }
#endif
#endif
