#include <iostream>
int main() {
    int r, c, n, a = 0, b = 0;
    std::cin.tie(nullptr);  // Otherwise reading would flush the output.
    while (std::cin >> r >> c >> n) {
        while (n--) std::cin >> a >> b;
        std::cout << a << " " << b << "\n";
    }
}
