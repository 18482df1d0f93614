float64[4] coef
