// Test any number of pairs of measurements, read from standard input, in bounded memory.
//
//     c++ stream.cpp $(fastclq config --cflags --libs) -o stream
//     ./stream 2.0 1.5 < pairs.txt
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <fastclq.h>

static void check(int code) {
    if (code != FASTCLQ_OK) throw std::runtime_error(fastclq_strerror(code));
}

int main(int argc, char **argv) try {
    if (argc != 3) throw std::runtime_error("usage: stream THETA ETA < pairs of numbers");
    double a = std::stod(argv[1]), b = std::stod(argv[2]);
    fastclq_mean theta{1, &a, nullptr, 1}, eta{1, &b, nullptr, 1};
    fastclq_stream *stream;
    check(fastclq_stream_new(&theta, &eta, &stream));
    std::unique_ptr<fastclq_stream, void (*)(fastclq_stream *)> owner(stream, fastclq_stream_free);

    std::vector<double> x(4096), y(4096);
    while (std::cin) {
        size_t n = 0;
        while (n < x.size() && std::cin >> x[n] >> y[n]) n++;
        check(fastclq_stream_update(stream, x.data(), y.data(), n));
    }
    if (!std::cin.eof()) throw std::runtime_error("the input is not all numbers");

    fastclq_result lr;
    check(fastclq_stream_lr_test(stream, &lr));
    std::cout.precision(12);
    std::cout << fastclq_stream_count(stream) << ' ' << lr.statistic << ' ' << lr.pvalue << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
