#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace mosaic {

using pixel = std::array<std::uint8_t, 4>;  // red, green, blue, alpha

struct area {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

struct image {
  image(int columns, int rows) : width(columns), height(rows), pixels(place(0, rows)) {}
  [[nodiscard]] std::size_t place(int x, int y) const {
    return static_cast<std::size_t>(y) * static_cast<std::size_t>(width) +
           static_cast<std::size_t>(x);
  }
  bool operator==(const image&) const = default;

  int width;
  int height;
  std::vector<pixel> pixels;
};

/// Any kind of PNG, as 8-bit RGBA. Throws std::runtime_error.
image read_png(const std::string& file);
void write_png(const image& picture, const std::string& file);

/// Where the area reaches outside the picture, the nearest edge pixel repeats.
image crop(const image& picture, area wanted);
void paste(image& canvas, const image& piece, int x, int y);

/// How far the filter looks round each pixel.
inline constexpr int reach = 3;
/// Inks the edges and softens the rest. The result is smaller by `reach` on every side.
image filter(const image& picture);

/// A Julia set, for those who bring no picture.
image sample_picture();

}  // namespace mosaic
