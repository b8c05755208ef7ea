// A Mac's pins follow the lock for Linux, since its code is written to run there.
#pragma once

#include "driver/course.hpp"

namespace gpuenv::driver {

/// Changes whenever the Mac's pins should. Empty when there is no lock to follow.
std::string digest_to_follow(const recipe::Recipe& recipe);

/// Sets aside what is for CUDA, and has the solver start from the pins and repairs for Linux.
void follow_linux(const recipe::Knowledge& knowledge, const recipe::Recipe& recipe, Course& course);

} // namespace gpuenv::driver
