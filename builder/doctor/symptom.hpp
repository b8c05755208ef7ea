#pragma once

#include "doctor/installed.hpp"
#include "link/survey.hpp"

namespace gpuenv::doctor {

/// A finding with the packages that it is about, so that two with one cause can be told.
struct Symptom {
    Finding finding;
    std::set<std::string> packages;
    bool blames_library_path = false;
};

using Symptoms = std::vector<Symptom>;

// The checks that a build does not need, each in a file of its own.

/// Where each package would really find the NVIDIA libraries that it links or opens.
void check_cuda_search(const Installed& installed, const link::Survey& survey, Symptoms& symptoms);
/// Declared requirements, those that recipes/ adds, and mixed builds of one family.
void check_requirements(const Installed& installed, Symptoms& symptoms);
/// The compilers that packages run, and what this glibc refuses.
void check_host(const Installed& installed, const link::Survey& survey, const Variables& caller,
                Symptoms& symptoms);

} // namespace gpuenv::doctor
