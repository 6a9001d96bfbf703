from pyspark.ml.fpm import *
