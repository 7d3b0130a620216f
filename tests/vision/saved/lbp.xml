<?xml version="1.0"?>
<opencv_storage>
  <cascade type_id="opencv-cascade-classifier">
    <stageType>BOOST</stageType>
    <featureType>LBP</featureType>
    <height>12</height>
    <width>12</width>
    <stumpwise>
      <features>lbp</features>
      <haar_set>BASIC</haar_set>
      <algorithm>gentle</algorithm>
      <n_positives>2000</n_positives>
      <n_negatives>1000</n_negatives>
      <hit_rate>0.995</hit_rate>
      <false_alarm>0.5</false_alarm>
      <max_depth>1</max_depth>
      <max_trees>100</max_trees>
      <mirror>False</mirror>
      <held_out>0.2</held_out>
      <random_state>0</random_state>
      <window>w12h12</window>
      <positives>crca9a43979</positives>
      <backgrounds>crc5ceef7c8</backgrounds>
      <start>crc00000000</start>
    </stumpwise>
    <stageParams>
      <maxWeakCount>4</maxWeakCount>
    </stageParams>
    <featureParams>
      <maxCatCount>256</maxCatCount>
    </featureParams>
    <stageNum>5</stageNum>
    <stages>
      <_>
        <maxWeakCount>2</maxWeakCount>
        <stageThreshold>-1.030560970e+00</stageThreshold>
        <weakClassifiers>
          <_>
            <internalNodes>0 -1 0 0 0 0 0 0 0 0 -1398798336</internalNodes>
            <leafValues>8.694418073e-01 -9.745492935e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 1 0 0 -2013265920 -2013265920 0 -2147450880 134217728 -2147483648</internalNodes>
            <leafValues>8.380780220e-01 -9.501012564e-01</leafValues>
          </_>
        </weakClassifiers>
      </_>
      <_>
        <maxWeakCount>2</maxWeakCount>
        <stageThreshold>-1.059129000e+00</stageThreshold>
        <weakClassifiers>
          <_>
            <internalNodes>0 -1 2 15799587 541068981 754545332 821067634 15992324 6564660 819245168 7369296</internalNodes>
            <leafValues>8.472418785e-01 -9.563597441e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 3 75510531 671230827 515509624 642924517 217337068 74743035 1157127884 4195556</internalNodes>
            <leafValues>7.035145760e-01 -9.090532064e-01</leafValues>
          </_>
        </weakClassifiers>
      </_>
      <_>
        <maxWeakCount>2</maxWeakCount>
        <stageThreshold>-1.030948400e+00</stageThreshold>
        <weakClassifiers>
          <_>
            <internalNodes>0 -1 4 288954641 8981025 728051713 5069861 98591812 5269360 893547088 852068</internalNodes>
            <leafValues>6.719896197e-01 -9.251337051e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 5 167772160 -2000125756 -2013263872 -939524096 67126272 0 1140851716 -1006632960</internalNodes>
            <leafValues>6.510707140e-01 -8.627001643e-01</leafValues>
          </_>
        </weakClassifiers>
      </_>
      <_>
        <maxWeakCount>4</maxWeakCount>
        <stageThreshold>-1.742099881e+00</stageThreshold>
        <weakClassifiers>
          <_>
            <internalNodes>0 -1 6 1092 1078281285 0 4194304 4 1078214725 256 -264240828</internalNodes>
            <leafValues>6.307427883e-01 -8.791143298e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 7 7905379 4252848 1148992006 38020306 1299190848 1153777744 1977468356 7605316</internalNodes>
            <leafValues>6.171801090e-01 -8.487417698e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 8 1245186 4456448 0 1342193664 1077964800 1883300352 8192 1077994112</internalNodes>
            <leafValues>7.604841590e-01 -7.195945382e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 9 720970253 1305149 -854537715 49285709 -1059515136 1453463377 397547784 3166044</internalNodes>
            <leafValues>6.592274904e-01 -7.896171808e-01</leafValues>
          </_>
        </weakClassifiers>
      </_>
      <_>
        <maxWeakCount>2</maxWeakCount>
        <stageThreshold>-1.016505003e+00</stageThreshold>
        <weakClassifiers>
          <_>
            <internalNodes>0 -1 10 7168 3085 0 134261256 1359040768 2048 -134197248 -1476331008</internalNodes>
            <leafValues>6.402684450e-01 -8.107648492e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 11 -935313391 35710536 139083809 2192067 1766000144 274866548 1345335377 321478755</internalNodes>
            <leafValues>5.621052384e-01 -9.312568307e-01</leafValues>
          </_>
        </weakClassifiers>
      </_>
    </stages>
    <features>
      <_>
        <rect>0 6 4 2</rect>
      </_>
      <_>
        <rect>0 0 4 2</rect>
      </_>
      <_>
        <rect>1 3 3 2</rect>
      </_>
      <_>
        <rect>5 0 2 4</rect>
      </_>
      <_>
        <rect>1 5 2 1</rect>
      </_>
      <_>
        <rect>6 1 2 2</rect>
      </_>
      <_>
        <rect>6 6 2 2</rect>
      </_>
      <_>
        <rect>3 3 3 2</rect>
      </_>
      <_>
        <rect>3 0 2 3</rect>
      </_>
      <_>
        <rect>0 0 2 1</rect>
      </_>
      <_>
        <rect>1 1 1 2</rect>
      </_>
      <_>
        <rect>0 5 4 1</rect>
      </_>
    </features>
  </cascade>
</opencv_storage>
