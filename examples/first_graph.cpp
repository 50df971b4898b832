#include <faust/faust.hpp>
using namespace faust;
using namespace faust::attribute;

int main() {
  job::description filter_jd, composer_jd;
  filter_jd.set_attribute(executable, "./filter");
  filter_jd.set_attribute(walltime, "10.0");
  filter_jd.set_attribute(data_volume, "0.5GB");
  composer_jd.set_attribute(executable, "./compose");

  job::service s;  // starts or joins the store, deploys its agents
  job::group filters = s.create_job_group(std::vector(9, filter_jd));
  job::job composer = s.create_job(composer_jd, filters, type::DATA);
  s.schedule();  // from here on this program may exit
  composer.wait();
  return composer.get_state() == job::state::done ? 0 : 1;
}
