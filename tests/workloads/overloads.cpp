// Calls each overload 100 times.
#include <string>

namespace shop
{
struct Till {
    volatile int total = 0;
    __attribute__((noipa)) void add(int cents)
    {
        total = total + cents;
    }
    __attribute__((noipa)) void add(double euros)
    {
        total = total + static_cast<int>(euros * 100);
    }
    __attribute__((noipa)) std::string receipt() const
    {
        return std::to_string(total);
    }
};
} // namespace shop

int main()
{
    shop::Till till;
    for (int i = 0; i < 100; i++) {
        till.add(1);
        till.add(0.5);
        till.receipt();
    }
}
