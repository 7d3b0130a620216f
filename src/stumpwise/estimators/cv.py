AdaBoostClassifierCV = AdaBoostRegressorCV = None
