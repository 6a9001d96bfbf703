from pyspark.ml.recommendation import *
