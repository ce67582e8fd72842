#pragma once

#include <string>
#include <string_view>

namespace opblame::views {

// A long C++ name, mangled or not, or a Tensile one, cut to the parts that say what it does:
// "elementwise_kernel<…MulFunctor…>". Other names are left whole. The result finds the kernel when
// it is pasted into `why` or --name.
std::string ShortKernelName(std::string_view name);

}  // namespace opblame::views
