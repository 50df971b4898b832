// mandelbrot OUT.png [SIZE]: each row is an iteration of a loop. Stop it and run it again, and it
// takes up the same loop.
#include <png.h>

#include <cstdio>
#include <faust/faust.hpp>
#include <iostream>

#include "row.hpp"

FAUST_FUNCTION(mandelbrot_row);

namespace {

bool write_png(const char* path, const std::vector<std::vector<std::uint8_t>>& rows) {
  std::FILE* file = std::fopen(path, "wb");
  if (file == nullptr) return false;
  const auto size = static_cast<png_uint_32>(rows.size());
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  png_init_io(png, file);
  png_set_IHDR(png, info, size, size, 8, PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_filter(png, 0, PNG_FILTER_NONE);
  png_write_info(png, info);
  std::vector<std::uint8_t> shades(size);
  for (const auto& row : rows) {
    uLongf length = size;
    uncompress(shades.data(), &length, row.data(), row.size());
    png_write_row(png, shades.data());
  }
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return std::fclose(file) == 0;
}

}  // namespace

int main(int argc, char** argv) try {
  faust::init(argc, argv);
  const int size = argc == 3 ? std::atoi(argv[2]) : 2000;
  if (argc < 2 || argc > 3 || size < 1 || size > 1'000'000) {
    std::cerr << "usage: mandelbrot OUT.png [SIZE, up to 1000000]\n";
    return 2;
  }
  const faust::job::service s("mandelbrot");
  const auto once =
      faust::call_options().set_attribute(faust::attribute::key, "size-" + std::to_string(size));
  const auto rows = s.with(once).parallel_for(0, size, mandelbrot_row, size);
  std::cout << "job " << rows.id() << std::endl;
  if (write_png(argv[1], rows.get())) return 0;
  std::perror(argv[1]);
  return 1;
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
