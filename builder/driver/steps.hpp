// Runs an image's `apt` and `run` steps on its own files. CACHE/steps/v1/KEY/ keeps what each one changed,
// under a digest of the step and of all that it could see, its secrets and the network apart.
#pragma once

#include "driver/base.hpp"

namespace gpuenv::driver {

class Steps {
public:
    Steps(Supplies& supplies, const Ground& ground, const recipe::Image& wanted, Timestamp time,
          std::vector<Finding>& findings)
        : supplies_(supplies), ground_(ground), wanted_(wanted), time_(time), findings_(findings) {}

    /// Directly on the base.
    image::Layer install_packages();
    /// `below` are the layers above the base. Of the one named `files`, a step sees its `inputs`.
    image::Layer run(const recipe::Step& step, std::vector<image::Layer> below, const Variables& variables);

private:
    image::Layer cached_or_run(const std::string& name, const recipe::Step& step,
                               const std::vector<image::Layer>& below, const Variables& variables,
                               const std::string& folder);

    Supplies& supplies_;
    const Ground& ground_;
    const recipe::Image& wanted_;
    Timestamp time_;
    std::vector<Finding>& findings_;
};

} // namespace gpuenv::driver
