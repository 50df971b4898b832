#include <utility>

#include "framework/deploy/agent_command.hpp"
#include "framework/deploy/hosts.hpp"
#include "framework/resource/contents.hpp"
#include "hostfiles/host_file.hpp"

namespace faust {

resource::resource(const std::string& url)
    : contents_(std::make_shared<const contents>(contents{hostfiles::host_at(url), {}, nullptr})) {}

std::vector<resource> resource::from_file(const std::string& host_file) {
  auto file = hostfiles::read_host_file(host_file);
  deploy::check_deployable(file);
  std::vector<resource> all;
  for (auto& host : file.hosts)
    all.push_back(resource(std::make_shared<const contents>(
        contents{std::move(host), std::exchange(file.links, {}), nullptr})));
  return all;
}

resource& resource::set_attribute(const std::string& name, const std::string& value) {
  auto changed = *contents_;
  hostfiles::set_attribute(changed.description, name, value);
  contents_ = std::make_shared<const contents>(std::move(changed));
  return *this;
}

std::string resource::get_name() const { return contents_->description.name; }
std::string resource::get_description() const { return deploy::xml_of(contents_->description); }

const std::shared_ptr<store::client>& resource::live() const {
  if (!contents_->store)
    throw invalid_input(
        "this resource is only a description; make a service with it, and call get_resource() on "
        "that");
  return contents_->store;
}

resource_state resource::get_state() const { return detail::resmon_of(live()).get(get_name()); }

bool resource::ping(std::chrono::seconds patience) const {
  return deploy::ask_agent(*live(), get_name(), "ping", patience) == "pong";
}

void resource::drain() const { store::drain_host(*live(), get_name(), true); }
void resource::resume() const { store::drain_host(*live(), get_name(), false); }
void resource::remove() const { deploy::remove_host(*live(), get_name(), false, {}); }

}  // namespace faust
