#pragma once

#include <zlib.h>

#include <cstdint>
#include <vector>

/// One row of the square picture, a byte for each point, deflated so that a large picture is small.
inline std::vector<std::uint8_t> mandelbrot_row(int y, int size) {
  constexpr int most_steps = 1000;
  std::vector<std::uint8_t> shades(static_cast<std::size_t>(size));
  const double ci = 2.5 * y / size - 1.25;
  for (int x = 0; auto& shade : shades) {
    const double cr = 2.5 * x++ / size - 2;
    double zr = 0;
    double zi = 0;
    int steps = 0;
    for (; steps < most_steps && zr * zr + zi * zi <= 4; ++steps) {
      const double next = zr * zr - zi * zi + cr;
      zi = 2 * zr * zi + ci;
      zr = next;
    }
    shade = steps == most_steps ? 0 : static_cast<std::uint8_t>(255 - 2550 / (steps + 10));
  }
  uLongf length = compressBound(shades.size());
  std::vector<std::uint8_t> deflated(length);
  compress2(deflated.data(), &length, shades.data(), shades.size(), Z_BEST_SPEED);
  deflated.resize(length);
  return deflated;
}
