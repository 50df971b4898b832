// The program that the jobs run. It knows nothing of FAUST.
#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "image.hpp"
#include "tiles.hpp"

namespace {

using namespace mosaic;

std::string tile_file(const char* stage, int number) {
  return std::string(stage) + "-" + std::to_string(number) + ".png";
}

// In a picture narrower than the grid, neighbouring tiles overlap.
area tile_area(const image& picture, int number) {
  const auto border = [](int size, int n) { return size * n / tiles_across; };
  const int column = number % tiles_across;
  const int row = number / tiles_across;
  const int x = border(picture.width, column);
  const int y = border(picture.height, row);
  return {x, y, std::max(border(picture.width, column + 1) - x, 1),
          std::max(border(picture.height, row + 1) - y, 1)};
}

image with_margin(const image& picture, area inner) {
  return crop(picture, {inner.x - reach, inner.y - reach, inner.width + 2 * reach,
                        inner.height + 2 * reach});
}

void cut(const image& picture) {
  for (int n = 0; n < tile_count; ++n)
    write_png(with_margin(picture, tile_area(picture, n)), tile_file("tile", n));
}

image compose(const image& picture) {
  image canvas(picture.width, picture.height);
  for (int n = 0; n < tile_count; ++n) {
    const area place = tile_area(picture, n);
    paste(canvas, read_png(tile_file("filtered", n)), place.x, place.y);
  }
  return canvas;
}

void compare(const image& picture, const image& composed) {
  if (filter(with_margin(picture, {0, 0, picture.width, picture.height})) != composed) {
    throw std::runtime_error("the composed image differs from the one filtered in a single pass");
  }
  std::cout << "identical to the image filtered in a single pass (" << picture.width << " x "
            << picture.height << " pixels)\n";
}

void perform(const std::vector<std::string>& words) {
  const auto is = [&](const char* step, std::size_t operands) {
    return words.size() == operands + 1 && words[0] == step;
  };
  if (is("sample", 1)) return write_png(sample_picture(), words[1]);
  if (is("cut", 1)) return cut(read_png(words[1]));
  if (is("filter", 1))
    return write_png(filter(read_png(tile_file("tile", std::stoi(words[1])))),
                     tile_file("filtered", std::stoi(words[1])));
  if (is("compose", 2)) return write_png(compose(read_png(words[1])), words[2]);
  if (is("compare", 2)) return compare(read_png(words[1]), read_png(words[2]));
  throw std::runtime_error(
      "usage: mosaic-step sample OUT | cut IN | filter N | compose IN OUT | compare IN COMPOSED");
}

}  // namespace

int main(int argc, char** argv) {
  try {
    perform({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
  }
}
