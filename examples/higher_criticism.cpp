// Higher criticism of the p-values on standard input.
//
//     c++ higher_criticism.cpp $(fastclq config --cflags --libs) -o higher_criticism
//     ./higher_criticism < pvalues.txt
#include <iomanip>
#include <iostream>
#include <iterator>
#include <vector>

#include <fastclq.h>

int main() {
    std::vector<double> pvalues(std::istream_iterator<double>{std::cin}, {});
    fastclq_result result;
    double threshold;
    int code = fastclq_higher_criticism(pvalues.data(), pvalues.size(), FASTCLQ_GREATER, &result,
                                        &threshold);
    if (code != FASTCLQ_OK || !std::cin.eof()) {
        std::cerr << (code ? fastclq_strerror(code) : "the input is not all numbers") << '\n';
        return 1;
    }
    std::cout << std::setprecision(12) << result.statistic << ' ' << result.pvalue << ' '
              << threshold << '\n';
}
