#pragma once

#include <filesystem>
#include <string>

#include "advert/descriptor.hpp"
#include "framework/deploy/bundle/bundle.hpp"

namespace faust::deploy {

enum class packing { none, gzip, zstd };

/// A bundle's file, which stays readable though a newer bundle should take its place.
struct open_bundle : bundle {
  packing packed = packing::none;
  store::descriptor content;
};

/// As find_bundle(). One from the agent repository is always packed with gzip.
open_bundle open_packed(bundle::kind what, const std::string& architecture,
                        const std::filesystem::path& home, packing wanted);

/// Of this machine, as `uname -m` has it.
std::string own_architecture();
/// Such as "agent-0.1.0-x86_64-". A hash of the content completes the name.
std::string name_prefix(bundle::kind what, const std::string& architecture);

/// Makes this machine's bundle, unless the folder has it. Any number may ask at once.
open_bundle open_cached(bundle::kind what, const std::filesystem::path& folder, packing wanted);

}  // namespace faust::deploy
