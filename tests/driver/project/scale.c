#include "scale.h"

int factor = 2;

int scaled(int value) { return factor * value; }
