#pragma once

#include <string>

#include "framework/deploy/bundle/landing.hpp"

namespace faust::deploy {

/// The host's side of land(), as one command. It speaks in lines that begin with the mark:
///   begun; system SYSTEM ARCHITECTURE; folder PATH; has TOOLS [postgres]
/// Then it reads a line: AGENT'S-NAME SIZE UNPACKER [STORE'S-SIZE UNPACKER], and goes on with
///   [send agent]; [send store]; starting
/// or, at any point, with `failed STEP`. All else that it prints is the host's own words.
/// It is sent nothing until it asks, so neither the shell nor `head` can read too far.
std::string landing_script(const landing_plan& plan, const std::string& mark);

}  // namespace faust::deploy
