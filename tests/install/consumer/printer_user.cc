// Lays one document out at two widths.
#include <iostream>

#include "printer/doc.h"
#include "printer/render.h"

int main() {
  namespace printer = opblame::printer;
  const printer::Doc call = printer::Group({"f(x,", printer::Line(), "y)"});
  for (const int width : {80, 6}) std::cout << printer::Render(call, {.width = width}) << '\n';
}
