#include <faust/tuple.h>
#include <fmt/core.h>

#include <faust/tuple_space.hpp>

struct faust_space : faust::tuple_space {};

namespace {

using faust::tuple_key;
using faust::tuple_space;
using found_tuples = std::vector<faust::keyed<std::string>>;

thread_local std::string last_error;
thread_local std::string last_key;

struct too_small {};

template <class Work>
int guarded(Work work) noexcept {
  const auto failed = [](const std::exception& problem, int status) {
    last_error = problem.what();
    return status;
  };
  try {
    return work() ? FAUST_OK : FAUST_TIMED_OUT;
  } catch (const too_small&) {
    last_error = "the buffer is too small for the value, which stays where it is";
    return FAUST_TOO_SMALL;
  } catch (const faust::access_denied& problem) {
    return failed(problem, FAUST_DENIED);
  } catch (const faust::invalid_input& problem) {
    return failed(problem, FAUST_INVALID);
  } catch (const faust::shard_lost& problem) {
    return failed(problem, FAUST_LOST);
  } catch (const faust::store_unreachable& problem) {
    return failed(problem, FAUST_UNREACHABLE);
  } catch (const std::exception& problem) {
    return failed(problem, FAUST_FAILED);
  }
}

template <class T>
T* given(T* pointer, const char* what) {
  if (pointer == nullptr) throw faust::invalid_input(fmt::format("the {} is a null pointer", what));
  return pointer;
}

template <class Open>
int open_into(faust_space** space, Open open) {
  return guarded([&] {
    *given(space, "place for the space") = nullptr;
    *space = new faust_space{open()};
    return true;
  });
}

tuple_space::duration duration_of(double timeout) {
  return timeout < 0 ? tuple_space::forever : tuple_space::duration(timeout);
}

tuple_key key_of(const char* key, int flags) {
  using kind = tuple_key::kind;
  if ((flags & FAUST_STACK) != 0 && (flags & FAUST_SET) != 0)
    throw faust::invalid_input("a key is a stack or a set; give one of the two flags");
  return {given(key, "key"), (flags & FAUST_PREFIX) != 0  ? kind::prefix
                             : (flags & FAUST_STACK) != 0 ? kind::stack
                             : (flags & FAUST_SET) != 0   ? kind::set
                                                          : kind::queue};
}

faust::raw_bytes bytes_at(const void* values, size_t size, size_t place = 0) {
  if (size == 0) return {};
  return {{static_cast<const char*>(given(values, "value")) + place * size, size}};
}

/// Copies the values into an array of buffers. With no `size`, each must fill its own.
faust::detail::tuple_acceptor copying_to(void* buffers, size_t capacity, size_t* size,
                                         size_t* count) {
  if (capacity > 0) given(buffers, "buffer");
  if (count != nullptr) *count = 0;
  return [=](const found_tuples& found) {
    faust::detail::value_document document;
    last_key = found[0].key;
    for (auto* next = static_cast<char*>(buffers); const auto& one : found) {
      const auto bytes = document.parse(one.value).text();
      if (size != nullptr && (*size = bytes.size()) > capacity) throw too_small{};
      if (size == nullptr && bytes.size() != capacity)
        throw faust::invalid_input(fmt::format("it has {} bytes, not {}", bytes.size(), capacity));
      bytes.copy(std::exchange(next, next + capacity), bytes.size());
    }
    if (count != nullptr) *count = found.size();
  };
}

struct fetching {
  bool takes;
  size_t most;
  size_t* size;
  size_t* count;
};

int fetch(faust_space* space, const char* key, void* buffers, size_t capacity, fetching how,
          int flags, double timeout) {
  return guarded([&] {
    const tuple_space& plain = *given(space, "space");
    return faust::detail::fetch_encoded(
        (flags & FAUST_TIED) != 0 ? plain.tied() : plain, key_of(key, flags), how.takes, how.most,
        duration_of(timeout), copying_to(buffers, capacity, how.size, how.count));
  });
}

}  // namespace

extern "C" {

const char* faust_last_error() { return last_error.c_str(); }
const char* faust_last_key() { return last_key.c_str(); }

int faust_open(const char* name, faust_space** space) {
  return open_into(space, [&] { return tuple_space(given(name, "name")); });
}

int faust_open_hosted(const char* name, int shards, int replicas, size_t memory,
                      faust_space** space) {
  faust::hosting how{shards, replicas};
  if (memory > 0) how.memory = static_cast<std::int64_t>(memory);
  return open_into(space, [&] { return tuple_space(given(name, "name"), how); });
}

void faust_close(faust_space* space) { delete space; }

int faust_dispose(faust_space* space) {
  return guarded([&] { return given(space, "space")->dispose(), true; });
}

int faust_put(faust_space* space, const char* key, const void* value, size_t size, int flags,
              double timeout) {
  return faust_put_many(space, key, value, size, 1, nullptr, flags, timeout);
}

int faust_put_many(faust_space* space, const char* key, const void* values, size_t size,
                   size_t count, size_t* done, int flags, double timeout) {
  if (done != nullptr) *done = 0;
  return guarded([&] {
    std::vector<faust::raw_bytes> all;
    for (size_t place = 0; place < count; ++place) all.push_back(bytes_at(values, size, place));
    const auto left =
        given(space, "space")->put_many(key_of(key, flags), all, duration_of(timeout));
    if (done != nullptr) *done = count - left.size();
    return left.empty();
  });
}

int faust_get(faust_space* space, const char* key, void* buffer, size_t capacity, size_t* size,
              int flags, double timeout) {
  return fetch(space, key, buffer, capacity, {true, 1, size, nullptr}, flags, timeout);
}

int faust_read(faust_space* space, const char* key, void* buffer, size_t capacity, size_t* size,
               int flags, double timeout) {
  return fetch(space, key, buffer, capacity, {false, 1, size, nullptr}, flags, timeout);
}

int faust_get_many(faust_space* space, const char* key, void* values, size_t size, size_t most,
                   size_t* done, int flags, double timeout) {
  return fetch(space, key, values, size, {true, most, nullptr, done}, flags, timeout);
}

int faust_read_many(faust_space* space, const char* key, void* values, size_t size, size_t most,
                    size_t* done, int flags, double timeout) {
  return fetch(space, key, values, size, {false, most, nullptr, done}, flags, timeout);
}

int faust_module_space(faust_space** space) { return open_into(space, faust::this_module::space); }

int faust_module_copy(int* copy) {
  return guarded(
      [&] { return *given(copy, "place for the copy") = faust::this_module::copy(), true; });
}

int faust_module_copies(const char* module, int* copies) {
  return guarded([&] {
    *given(copies, "place for the count") = faust::this_module::copies_of(given(module, "module"));
    return true;
  });
}

int faust_send(const char* module, int copy, const void* value, size_t size) {
  return guarded([&] {
    return faust::this_module::send({given(module, "module"), copy}, bytes_at(value, size)), true;
  });
}

int faust_receive(const char* module, int copy, void* buffer, size_t capacity, size_t* size,
                  double timeout) {
  return guarded([&] {
    return faust::detail::receive_encoded({given(module, "module"), copy}, duration_of(timeout),
                                          copying_to(buffer, capacity, size, nullptr));
  });
}
}
