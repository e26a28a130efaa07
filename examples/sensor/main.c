#include <stdio.h>
#include <stdlib.h>

double formula(const double x[]);

int main(int count, char *readings[])
{
    for (int i = 1; i < count; i++) {
        const double adc = atof(readings[i]);
        printf("adc %g is %.3f C\n", adc, formula(&adc));
    }
}
