#include "framework/function/callees.hpp"

#include "framework/function/stored_call.hpp"
#include "framework/job/running_task.hpp"

namespace faust::function {
namespace {

// All attempts run one program with one standard library, so std::hash will do.
struct mixer {
  void add(std::string_view bytes) {
    const std::array parts{sum, std::uint64_t{std::hash<std::string_view>()(bytes)}};
    sum =
        std::hash<std::string_view>()({reinterpret_cast<const char*>(parts.data()), sizeof parts});
  }
  template <class... Part>
  void add_all(const Part&... parts) {
    add(to_bytes(std::tuple(parts...)));
  }
  [[nodiscard]] std::int64_t fingerprint() const { return static_cast<std::int64_t>(sum | 1U); }

  std::uint64_t sum = 0;
};

std::int64_t fingerprint_in(const std::shared_ptr<detail::call_state>& source) {
  return source ? static_cast<const stored_call&>(*source).fingerprint() : 0;
}

}  // namespace

std::int64_t callees::fingerprint_of(const detail::call_request& request, const settings& chosen) {
  if (job::running_task::current() == nullptr) return 0;
  mixer all;
  all.add_all(request.form, request.function, request.first, request.end, request.combine,
              chosen.grain, fingerprint_in(request.after));
  all.add(request.items);
  for (const auto& one : request.arguments)
    one.source ? all.add_all(fingerprint_in(one.source)) : all.add(one.value);
  for (const auto& name : chosen.attributes.list_attributes())
    all.add_all(name, chosen.attributes.get_vector_attribute(name));
  all.add_all(times_made_[all.sum]++);
  return all.fingerprint();
}

std::int64_t callees::fingerprint_of(const reference& foreign) {
  mixer all;
  all.add_all(foreign.job, foreign.at);
  return all.fingerprint();
}

std::optional<store::callee> callees::find(store::client& store, std::int64_t fingerprint) {
  if (fingerprint == 0) return std::nullopt;
  // An attempt's number does not tell, since one that was only prefetched is not counted.
  if (!earlier_) {
    const auto all = store::read_callees(store, job::running_task::current()->key());
    earlier_.emplace();
    for (const auto& one : all) earlier_->emplace(one.fingerprint, one);
  }
  const auto found = earlier_->find(fingerprint);
  return found == earlier_->end() ? std::nullopt : std::optional(found->second);
}

}  // namespace faust::function
