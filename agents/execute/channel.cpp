#include "agents/execute/channel.hpp"

#include <cstring>

namespace faust::agent {
namespace {

struct writer {
  template <class... Field>
  void operator()(Field&... fields) {
    (put(fields), ...);
  }

  template <class T>
  requires std::is_trivially_copyable_v<T>
  void put(const T& value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }
  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }
  void put(const std::vector<std::string>& list) {
    put(list.size());
    for (const auto& text : list) put(text);
  }

  std::string bytes;
};

struct reader {
  template <class... Field>
  void operator()(Field&... fields) {
    (get(fields), ...);
  }

  template <class T>
  requires std::is_trivially_copyable_v<T>
  void get(T& value) {
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  }
  void get(std::string& text) {
    const std::size_t size = get_size();
    text = bytes.substr(0, size);
    bytes.remove_prefix(text.size());
  }
  void get(std::vector<std::string>& list) {
    list.resize(get_size());
    for (auto& text : list) get(text);
  }
  std::size_t get_size() {
    std::size_t size = 0;
    get(size);
    return size;
  }

  std::string_view bytes;
};

void visit(auto& archive, assignment& a) {
  archive(a.arguments, a.environment, a.folder, a.is_sandbox, a.keeps_sandbox, a.umask, a.has_setup,
          a.program, a.output, a.error_output, a.output_spill, a.error_spill, a.memory_limit,
          a.time_limit, a.warning_signal, a.warning_lead, a.grace, a.checkpoints, a.is_on_a_node,
          a.condor, a.appends, a.stop_signal);
}

void visit(auto& archive, completion& c) {
  auto& r = c.result;
  archive(r.why, r.exit_code, r.signal, r.message, r.wall, r.cpu, r.peak_memory,
          c.shepherd_is_spent);
  for (auto* s : {&c.out, &c.err}) archive(s->size, s->tail, s->file, s->file_size);
}

template <class T>
std::string encoded(T& value) {
  writer out;
  visit(out, value);
  return std::move(out.bytes);
}

template <class T>
T decoded(std::string_view body) {
  T value;
  reader in{body};
  visit(in, value);
  return value;
}

}  // namespace

std::string encode(assignment work) { return encoded(work); }
std::string encode(completion done) { return encoded(done); }
assignment decode_assignment(std::string_view body) { return decoded<assignment>(body); }
completion decode_completion(std::string_view body) { return decoded<completion>(body); }

}  // namespace faust::agent
