// Metres along the Earth, between rows that have become unit vectors.
// metric.cl says what each part is for.

#define EARTH_RADIUS 6371008.8

typedef double Sums;

INLINE Sums add_column(Sums sum, double point, double query) { return fma(point - query, point - query, sum); }

// The way along the Earth's surface between unit vectors whose squared distance is given. Drivers
// differ in their arctangents, so it halves the angle until a short series is accurate.
INLINE double distance_from(Sums squared_chord) {
    const double square = fmin(squared_chord, 4.0);
    double tangent = sqrt(square) / (2.0 + sqrt(4.0 - square));
    for (uint halving = 0; halving < 3; halving++) tangent /= 1.0 + sqrt(fma(tangent, tangent, 1.0));
    double series = 0.0;
#pragma unroll
    for (int odd = 15; odd > 0; odd -= 2) series = fma(-(tangent * tangent), series, 1.0 / odd);
    return 32.0 * EARTH_RADIUS * (tangent * series);
}

// The sine's series, cut after a positive term, is too large.
INLINE double placed_length(double distance, uint dimensions) {
    const double angle = distance / EARTH_RADIUS, square = angle * angle;
    return angle < 3.0 ? angle * (1.0 - square / 24.0 * (1.0 - square / 80.0)) : INFINITY;
}

// Cut after a negative term, it is too small. It grows only up to this angle.
INLINE double sure_length(double distance, uint dimensions) {
    const double angle = fmin(distance / EARTH_RADIUS, 2.8);
    return angle * (1.0 - angle * angle / 24.0);
}

INLINE bool accepts_row(double first, double last, double square) { return fabs(first) <= 90.0 && fabs(last) <= 360.0; }

// Whole quarter turns are taken off exactly, and a series does the rest.
INLINE double2 cosine_and_sine(double degrees) {
    const double quarters = rint(degrees / 90.0);
    const double angle = (degrees - 90.0 * quarters) * (M_PI / 180.0), square = angle * angle;
    double cosine = 1.0, sine = 1.0;
    for (int even = 18; even > 0; even -= 2) {
        cosine = fma(-square / (even * (even - 1)), cosine, 1.0);
        sine = fma(-square / (even * (even + 1)), sine, 1.0);
    }
    double2 turned = (double2)(cosine, angle * sine);
    for (int turn = (int)quarters & 3; turn > 0; turn--) turned = (double2)(-turned.y, turned.x);
    return turned;
}
