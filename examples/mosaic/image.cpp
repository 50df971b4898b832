#include "image.hpp"

#include <png.h>

#include <algorithm>
#include <complex>
#include <stdexcept>

namespace mosaic {
namespace {

constexpr std::uint64_t most_pixels = 400'000'000;

int brightness(const pixel& p) { return (2 * p[0] + 5 * p[1] + p[2]) / 8; }

}  // namespace

image read_png(const std::string& file) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  const auto refuse = [&](const std::string& cause) {
    png_image_free(&png);
    return std::runtime_error("cannot read " + file + " as a PNG: " + cause);
  };
  if (png_image_begin_read_from_file(&png, file.c_str()) == 0) throw refuse(png.message);
  if (std::uint64_t{png.width} * png.height > most_pixels)
    throw refuse("it has more than 400 million pixels");
  png.format = PNG_FORMAT_RGBA;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  image picture(static_cast<int>(png.width), static_cast<int>(png.height));
  if (png_image_finish_read(&png, nullptr, picture.pixels.data(), 0, nullptr) == 0)
    throw refuse(png.message);
  return picture;
}

void write_png(const image& picture, const std::string& file) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = static_cast<png_uint_32>(picture.width);
  png.height = static_cast<png_uint_32>(picture.height);
  png.format = PNG_FORMAT_RGBA;
  png.flags = PNG_IMAGE_FLAG_FAST;
  if (png_image_write_to_file(&png, file.c_str(), 0, picture.pixels.data(), 0, nullptr) == 0) {
    throw std::runtime_error("cannot write " + file + ": " + png.message);
  }
}

image crop(const image& picture, area wanted) {
  image piece(wanted.width, wanted.height);
  for (int y = 0; y < piece.height; ++y) {
    for (int x = 0; x < piece.width; ++x) {
      piece.pixels[piece.place(x, y)] =
          picture.pixels[picture.place(std::clamp(wanted.x + x, 0, picture.width - 1),
                                       std::clamp(wanted.y + y, 0, picture.height - 1))];
    }
  }
  return piece;
}

void paste(image& canvas, const image& piece, int x, int y) {
  for (int row = 0; row < piece.height; ++row) {
    std::copy_n(&piece.pixels[piece.place(0, row)], piece.width,
                &canvas.pixels[canvas.place(x, y + row)]);
  }
}

image filter(const image& picture) {
  constexpr int side = 2 * reach + 1;
  image result(picture.width - 2 * reach, picture.height - 2 * reach);
  for (int y = 0; y < result.height; ++y) {
    for (int x = 0; x < result.width; ++x) {
      std::array<int, 3> sum{};
      int contrast = 0;
      pixel centre = picture.pixels[picture.place(x + reach, y + reach)];
      for (int n = 0; n < side * side; ++n) {
        const pixel& near = picture.pixels[picture.place(x + n % side, y + n / side)];
        for (std::size_t c = 0; c < sum.size(); ++c) sum[c] += near[c];
        contrast += std::abs(brightness(near) - brightness(centre));
      }
      const int ink = std::min(255, 4 * contrast / (side * side));
      for (std::size_t c = 0; c < sum.size(); ++c)
        centre[c] = static_cast<std::uint8_t>(sum[c] / (side * side) * (255 - ink) / 255);
      result.pixels[result.place(x, y)] = centre;
    }
  }
  return result;
}

image sample_picture() {
  image picture(1200, 800);
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x) {
      std::complex<double> z((x - 600) / 380.0, (y - 400) / 380.0);
      int steps = 0;
      for (; steps < 120 && std::norm(z) < 4; ++steps) z = z * z + std::complex(-0.8, 0.156);
      const auto shade = [&](int from, int by) {
        return static_cast<std::uint8_t>(std::clamp(from + by * steps, 0, 255));
      };
      picture.pixels[picture.place(x, y)] = {shade(60, 5), shade(140, 1), shade(230, -2), 255};
    }
  }
  return picture;
}

}  // namespace mosaic
