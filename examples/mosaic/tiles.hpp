#pragma once

namespace mosaic {

inline constexpr int tiles_across = 3;
inline constexpr int tile_count = tiles_across * tiles_across;

}  // namespace mosaic
